package classify

import "sync"

// What each stage counts for in a point's progress. They are rough, and only shape the bar.
const (
	readShare  = 0.04
	labelShare = 0.90
	writeShare = 0.06
)

// tally sums the progress of one call, and reports it from one goroutine at a time.
type tally struct {
	mu     sync.Mutex
	report func(done, total int64) // may be nil
	done   float64
	total  int64
}

// meter follows one part of a tally. Work that is redone or left out cannot take it past its points, nor leave
// it short.
type meter struct {
	tally *tally
	left  float64
}

func (t *tally) part(points int64) *meter { return &meter{t, float64(points)} }

func (m *meter) advance(points float64) {
	t := m.tally
	if t.report == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	points = min(points, m.left)
	m.left -= points
	t.done += points
	t.report(min(int64(t.done+0.5), t.total), t.total)
}

func (m *meter) finish() { m.advance(float64(m.tally.total)) }
