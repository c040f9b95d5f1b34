// Package parallel spreads numbered jobs over the processor's cores.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// For runs job(0) to job(count-1), and stops at the first error or when the
// context ends. Progress, if not nil, is called after each job, one call at a time.
func For(ctx context.Context, count int, progress func(done, total int64), job func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	var mutex sync.Mutex
	var done int64
	for range min(runtime.GOMAXPROCS(0), count) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := job(i); err != nil {
					return err
				}
				if progress != nil {
					mutex.Lock()
					done++
					progress(done, int64(count))
					mutex.Unlock()
				}
			}
			return nil
		})
	}
	return group.Wait()
}
