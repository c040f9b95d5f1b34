package csrc

// #include "polder.h"
import "C"

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Session is one caller's memory and threads on a device. Its memory grows to fit the largest call so far.
type Session struct {
	device *Device

	// The rest is guarded by `mu` with the device's turn held shared, or by that turn held alone.
	mu       sync.Mutex
	native   *C.polder_session
	reserved int64
}

// NewSession opens a session. On a CPU its calls use this many threads; 0 means GOMAXPROCS.
func (d *Device) NewSession(threads int) (*Session, error) {
	s := &Session{device: d}
	if err := d.insist(func() error {
		return d.take(d.streamBytes, func(status *C.polder_status) {
			if s.native = C.polder_new_session(status, d.native, C.int32_t(defaultThreads(threads))); s.native != nil {
				d.sessions[s] = struct{}{}
			}
		})
	}); err != nil {
		return nil, fmt.Errorf("cannot open a session: %w", err)
	}
	return s, nil
}

// Close waits for a call in progress, then frees the session.
func (s *Session) Close() error {
	s.device.turn.RLock()
	defer s.device.turn.RUnlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free()
	return nil
}

func (s *Session) free() {
	if s.native == nil {
		return
	}
	C.polder_close_session(s.native)
	s.device.mu.Lock()
	defer s.device.mu.Unlock()
	s.device.held -= s.reserved + s.device.streamBytes
	s.native, s.reserved = nil, 0
	delete(s.device.sessions, s)
}

// locked wraps work that needs the session open, for a caller that holds the device's turn.
func (s *Session) locked(work func() error) func() error {
	return func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.native == nil {
			return fmt.Errorf("the session was %w", ErrClosed)
		}
		return work()
	}
}

// plan returns the bytes that the work needs, from a dry run of it.
func (s *Session) plan(work nativeWork) (bytes int64, err error) {
	err = call(func(status *C.polder_status) { bytes = int64(work(status, s.native, 1)) })
	return bytes, err
}

// perform plans the work, reserves its memory and runs it.
func (s *Session) perform(ctx context.Context, work nativeWork) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	bytes, err := s.plan(work)
	if err == nil {
		err = s.reserve(bytes)
	}
	if err != nil {
		return err
	}

	flagged := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		C.polder_set_cancelled(s.native, 1)
		close(flagged)
	})
	err = call(func(status *C.polder_status) { work(status, s.native, 0) })
	if !stop() {
		<-flagged
		C.polder_set_cancelled(s.native, 0)
		return ctx.Err()
	}
	return err
}

func (s *Session) run(ctx context.Context, work nativeWork) error {
	return s.device.insist(s.locked(func() error { return s.perform(ctx, work) }))
}

// KernelTime is the time that one kind of kernel took.
type KernelTime struct {
	Name string
	Time time.Duration
}

// Profile returns the time by kernel of the session's calls during `work`. To tell kernels apart it waits for each,
// which slows a GPU: take the total time from another run.
func (s *Session) Profile(work func() error) ([]KernelTime, error) {
	var profile C.polder_profile
	take := func(enabled bool) error {
		return s.device.whileOpen(s.locked(func() error {
			C.polder_take_profile(s.native, cBool(enabled), &profile)
			return nil
		}))
	}
	if err := take(true); err != nil {
		return nil, err
	}
	if err := firstError(work(), take(false)); err != nil {
		return nil, err
	}
	times := make([]KernelTime, profile.count)
	for i := range times {
		times[i] = KernelTime{C.GoString(profile.names[i]), time.Duration(float64(profile.seconds[i]) * float64(time.Second))}
	}
	return times, nil
}
