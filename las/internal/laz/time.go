package laz

// gpsTime codes the bits of a time as an integer: by its step from the last time of one of four sequences (flight
// lines may be interleaved), predicted as a multiple of that sequence's usual step.
type gpsTime struct {
	// repeats is 1 in point formats 1 to 5, whose alphabets have a symbol for an unchanged time, and else 0.
	repeats         uint32
	current, newest uint32
	sequences       [4]sequence
	first, multiple *model
	steps           integer
}

type sequence struct {
	time     int64
	step     int32 // 0 until known
	outliers int
}

// noteOutlier makes a step the usual one after several that were far from it.
func (s *sequence) noteOutlier(step int32) {
	if s.outliers++; s.outliers > 3 {
		s.step, s.outliers = step, 0
	}
}

// Symbols up to maxMultiple are that multiple of the usual step, and the next ten are -1 to -10 times it.
const (
	maxMultiple = 500
	minMultiple = -10
	sameTime    = maxMultiple - minMultiple + 1
	newSequence = sameTime + 1 // the next three switch to another sequence
)

func newGPSTime(first []byte, repeats uint32) *gpsTime {
	g := &gpsTime{repeats: repeats}
	g.sequences[0].time = int64(le.Uint64(first))
	return g
}

func fitsInt32(v int64) bool { return v == int64(int32(v)) }

func (g *gpsTime) code(c *coder, last, point []byte, s *step) {
	if g.repeats == 0 && s.changes&newTime14 == 0 {
		le.PutUint64(point, le.Uint64(last))
		return
	}
	time := int64(le.Uint64(point))
	action := g.action(c, time)
	if action > newSequence {
		g.current += action - newSequence
		action = g.action(c, time)
	}
	seq := &g.sequences[g.current&3]
	switch {
	case action < sameTime:
		seq.time += int64(g.step(c, seq, int32(action), int32(time-seq.time)))
	case action == newSequence:
		high := g.steps.code32(c, 8, int32(seq.time>>32), int32(time>>32))
		g.newest++
		g.current = g.newest
		seq = &g.sequences[g.current&3]
		*seq = sequence{time: int64(high)<<32 | int64(c.raw(32, uint32(time)))}
	case action > newSequence:
		c.inconsistent = true
	}
	le.PutUint64(point, uint64(seq.time))
}

// action codes how time follows from the current sequence, and returns that as a symbol of the full alphabet.
func (g *gpsTime) action(c *coder, time int64) uint32 {
	var action uint32
	if c.encoding {
		action = g.choose(time)
	}
	if g.sequences[g.current&3].step != 0 {
		gap := 1 - g.repeats
		action = c.symbol(&g.multiple, int(newSequence+4-gap), action-gap&flag(action > sameTime))
		return action + gap&flag(action >= sameTime)
	}
	// Without a usual step there are few choices.
	choices := []uint32{sameTime, 0, newSequence, newSequence + 1, newSequence + 2, newSequence + 3}[1-g.repeats:]
	var choice uint32
	for c.encoding && choices[choice] != action {
		choice++
	}
	return choices[c.symbol(&g.first, len(choices), choice)]
}

func (g *gpsTime) choose(time int64) uint32 {
	seq := &g.sequences[g.current&3]
	step := time - seq.time
	switch {
	case step == 0 && g.repeats == 1:
		return sameTime
	case !fitsInt32(step):
		for i := uint32(1); i < 4; i++ {
			if fitsInt32(time - g.sequences[(g.current+i)&3].time) {
				return newSequence + i
			}
		}
		return newSequence
	case seq.step == 0:
		return 0
	}
	ratio := float32(step) / float32(seq.step)
	if ratio > -0.5 {
		return uint32(min(int64(ratio+0.5), maxMultiple))
	}
	return uint32(maxMultiple - max(int64(ratio-0.5), minMultiple))
}

func (g *gpsTime) step(c *coder, seq *sequence, multiple, step int32) int32 {
	if seq.step == 0 {
		seq.step, seq.outliers = g.steps.code32(c, 0, 0, step), 0
		return seq.step
	}
	context, outlier := uint32(0), false
	switch {
	case multiple == 1:
		context, seq.outliers = 1, 0
	case multiple == 0:
		context, outlier = 7, true
	case multiple < maxMultiple:
		context = 2 + flag(multiple >= 10)
	case multiple == maxMultiple:
		context, outlier = 4, true
	default:
		multiple = maxMultiple - multiple
		outlier = multiple == minMultiple
		context = 5 + flag(outlier)
	}
	step = g.steps.code32(c, context, multiple*seq.step, step)
	if outlier {
		seq.noteOutlier(step)
	}
	return step
}
