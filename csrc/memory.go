package csrc

// #include "polder.h"
import "C"

import (
	"errors"
	"fmt"
)

// Budget returns how many more bytes a device may take, when it already holds `held`.
type Budget func(held int64) int64

// SetBudget makes every later allocation ask the budget first.
func (d *Device) SetBudget(budget Budget) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.budget = budget
}

// HeldBytes returns what the device holds now: its context, streams, weights and sessions' memory.
func (d *Device) HeldBytes() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.held
}

// RuntimeMemory asks the CUDA runtime for a card's free and total bytes. A CPU gives zeros. A [Budget] may call it.
func (d *Device) RuntimeMemory() (free, total int64, err error) {
	d.handle.Lock()
	defer d.handle.Unlock()
	if d.native == nil {
		return 0, 0, fmt.Errorf("the device was %w", ErrClosed)
	}
	var f, t C.int64_t
	err = call(func(status *C.polder_status) { C.polder_memory(status, d.native, &f, &t) })
	return int64(f), int64(t), err
}

// shortage is a budget's refusal.
type shortage struct {
	device     *Device
	need, room int64
	held       int64
}

func (s *shortage) Unwrap() error { return ErrOutOfMemory }

func (s *shortage) Error() string {
	return fmt.Sprintf("it needs %d MiB on %v, which has room for %d MiB",
		(s.held+s.need+1<<20-1)>>20, s.device, max(s.held+s.room, 0)>>20)
}

// take runs `allocate` if the budget has room for these bytes, and counts them as held.
func (d *Device) take(bytes int64, allocate func(*C.polder_status)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.budget != nil {
		if room := d.budget(d.held); bytes > room {
			return &shortage{d, bytes, room, d.held}
		}
	}
	if err := call(allocate); errors.Is(err, ErrOutOfMemory) {
		return fmt.Errorf("it needs %d MiB on %v: %w", (d.held+bytes+1<<20-1)>>20, d, err)
	} else if err != nil {
		return err
	}
	d.held += bytes
	return nil
}

func (d *Device) giveBack(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.held -= bytes
}

// reserve makes the session's memory at least this large.
func (s *Session) reserve(bytes int64) error {
	if bytes <= s.reserved {
		return nil
	}
	// Blocks vary, and each new size costs an allocation and its page faults: after the first, grow with room.
	roomy := s.reserved + s.reserved/4
	if err := s.release(); err != nil {
		return err
	}
	if roomy > bytes && s.allocate(roomy) == nil {
		return nil
	}
	return s.allocate(bytes)
}

func (s *Session) allocate(bytes int64) error {
	err := s.device.take(bytes, func(status *C.polder_status) { C.polder_reserve(status, s.native, C.int64_t(bytes)) })
	if err == nil {
		s.reserved = bytes
	}
	return err
}

func (s *Session) release() error {
	if s.reserved == 0 {
		return nil
	}
	err := call(func(status *C.polder_status) { C.polder_reserve(status, s.native, 0) })
	if err == nil {
		s.device.giveBack(s.reserved)
		s.reserved = 0
	}
	return err
}

// insist runs `work`, which needs the device open. If memory is short, it waits until no call is running, takes
// all sessions' memory, and tries once more: what fits must not depend on who came first.
func (d *Device) insist(work func() error) error {
	err := d.whileOpen(work)
	if !errors.Is(err, ErrOutOfMemory) {
		return err
	}
	d.turn.Lock()
	defer d.turn.Unlock()
	if d.native == nil {
		return err
	}
	for session := range d.sessions {
		if err := session.release(); err != nil {
			return err
		}
	}
	return work()
}
