package inorder

import (
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
)

func TestJobsFinishInOrderWithinTheLimits(t *testing.T) {
	const threads, jobs = 3, 300
	q := New(t.Context(), NewSlots(threads))
	defer q.Close()
	var running atomic.Int32
	var worked [jobs]atomic.Bool
	finished := 0
	for i := range jobs {
		serial := i%3 == 1
		err := q.Add(Job{Serial: serial, Work: func() error {
			defer running.Add(-1)
			if running.Add(1) > threads || serial && !worked[i-1].Load() {
				return errors.New("started too early")
			}
			for range i * 7 % 5 {
				runtime.Gosched()
			}
			worked[i].Store(true)
			return nil
		}, Finish: func() error {
			if finished++; finished != i+1 {
				return errors.New("out of order")
			}
			return nil
		}})
		if err != nil || i-finished > 2*threads {
			t.Fatalf("job %d, with %d finished: %v", i, finished, err)
		}
	}
	if err := q.Flush(); err != nil || finished != jobs {
		t.Fatal(finished, err)
	}
}

func TestAFailureStopsWhatDependsOnIt(t *testing.T) {
	q := New(t.Context(), NewSlots(4))
	defer q.Close()
	failure := errors.New("failure")
	never := func() error {
		t.Error("went on after the failure")
		return nil
	}
	err := errors.Join(q.Add(Job{Work: func() error { return failure }, Finish: never}),
		q.Add(Job{Serial: true, Work: never, Finish: never}), q.Flush())
	if !errors.Is(err, failure) {
		t.Fatal(err)
	}
}
