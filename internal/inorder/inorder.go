// Package inorder runs jobs in parallel and finishes them in the order they were added, in bounded memory.
package inorder

import (
	"context"
	"runtime"
)

// Slots limits how many jobs run at once. Queues that share Slots share the limit.
type Slots chan struct{}

// NewSlots returns room for threads jobs, or for one per processor if threads is not positive.
func NewSlots(threads int) Slots {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return make(Slots, threads)
}

// Job is work for another goroutine, and what to do with its result on the goroutine that owns the queue.
type Job struct {
	Work   func() error
	Finish func() error
	// Serial holds Work back until the previous job's Work has succeeded.
	Serial bool
	// Bytes is the memory that the job holds until it is finished.
	Bytes int
}

// maxBytes caps the memory of unfinished jobs on machines with many processors.
const maxBytes = 128 << 20

// Queue belongs to one goroutine, which must Close it.
type Queue struct {
	ctx     context.Context
	cancel  context.CancelFunc
	slots   Slots
	pending []*running
	bytes   int
}

type running struct {
	Job
	done chan struct{}
	err  error
}

// New returns an empty queue, whose jobs stop starting once ctx is done.
func New(ctx context.Context, slots Slots) *Queue {
	ctx, cancel := context.WithCancel(ctx)
	return &Queue{ctx: ctx, cancel: cancel, slots: slots}
}

// Add starts job, then finishes old jobs until there is room for another. It returns their first error.
func (q *Queue) Add(job Job) error {
	r := &running{Job: job, done: make(chan struct{})}
	var previous *running
	if job.Serial && len(q.pending) > 0 {
		previous = q.pending[len(q.pending)-1]
	}
	q.pending = append(q.pending, r)
	q.bytes += job.Bytes
	go func() {
		defer close(r.done)
		r.err = q.run(r, previous)
	}()
	for len(q.pending) > 2*cap(q.slots) || len(q.pending) > 1 && q.bytes > maxBytes {
		if err := q.finishOldest(); err != nil {
			return err
		}
	}
	return q.ctx.Err()
}

func (q *Queue) run(r, previous *running) error {
	if previous != nil {
		if <-previous.done; previous.err != nil {
			return previous.err
		}
	}
	q.slots <- struct{}{}
	defer func() { <-q.slots }()
	if err := q.ctx.Err(); err != nil {
		return err
	}
	return r.Work()
}

func (q *Queue) finishOldest() error {
	r := q.pending[0]
	<-r.done
	q.pending[0] = nil
	q.pending = q.pending[1:]
	q.bytes -= r.Bytes
	if r.err != nil {
		return r.err
	}
	if err := q.ctx.Err(); err != nil {
		return err
	}
	return r.Finish()
}

// Flush finishes every job.
func (q *Queue) Flush() error {
	for len(q.pending) > 0 {
		if err := q.finishOldest(); err != nil {
			return err
		}
	}
	return q.ctx.Err()
}

// Close abandons unfinished jobs and waits until none runs.
func (q *Queue) Close() {
	q.cancel()
	for _, r := range q.pending {
		<-r.done
	}
	q.pending = nil
}
