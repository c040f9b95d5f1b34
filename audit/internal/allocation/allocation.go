// Package allocation lets tests hold a reader to the memory that its input warrants.
package allocation

import (
	"runtime/metrics"
	"testing"
)

// Require fails the test if work allocates over limit bytes in all.
func Require(t *testing.T, limit int, work func()) {
	t.Helper()
	total := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(total)
	before := total[0].Value.Uint64()
	work()
	metrics.Read(total)
	if used := total[0].Value.Uint64() - before; used > uint64(limit) {
		t.Fatalf("%d bytes were allocated, and the input warrants %d", used, limit)
	}
}
