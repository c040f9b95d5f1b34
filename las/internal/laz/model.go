package laz

const (
	symbolBits  = 15 // probabilities of symbols are in units of 2^-15
	maxSymbols  = 516
	bucketShift = 7
)

// model holds the adaptive probabilities of an alphabet. It counts symbols as they pass and turns the counts into
// intervals at growing distances. The arrays have fixed sizes to spare the coder a pointer.
type model struct {
	untilUpdate int32
	// For decoding: a symbol so likely that it pays to try it before searching. The width is 0 if there is none.
	likely, likelyStart, likelyWidth uint32

	size, total, cycle uint32
	starts             [maxSymbols + 2]uint16
	counts             [maxSymbols]uint16
	// For decoding: the symbol at the low end of each equal share of the probability, modulo 256.
	buckets [1<<(symbolBits-bucketShift) + 16]uint8
}

func (m *model) reset(size int, encoding bool) {
	m.size, m.total, m.cycle = uint32(size), 0, uint32(size)
	for i := range m.counts[:size] {
		m.counts[i] = 1
	}
	m.starts[size], m.starts[size+1] = 1<<symbolBits, 1<<symbolBits
	m.update(encoding)
	m.cycle = uint32(size+6) / 2
	m.untilUpdate = int32(m.cycle)
}

func (m *model) update(encoding bool) {
	counts := m.counts[:m.size]
	if m.total += m.cycle; m.total > 1<<symbolBits {
		total := uint32(0)
		for i := range counts {
			counts[i] = (counts[i] + 1) / 2
			total += uint32(counts[i])
		}
		m.total = total
	}
	scale, sum, starts := 1<<31/m.total, uint32(0), m.starts[:len(counts)]
	for i, count := range counts {
		starts[i] = uint16(sum >> (31 - symbolBits))
		sum += scale * uint32(count)
	}
	m.cycle = min(m.cycle*5/4, (m.size+6)*8)
	m.untilUpdate = int32(m.cycle)
	if !encoding {
		m.prepareSearch()
	}
}

func (m *model) prepareSearch() {
	// Each symbol writes eight buckets at a time and the next overwrites the excess, which saves a badly
	// predicted branch for each.
	from := uint(0)
	for s, end := range m.starts[1 : m.size+1] {
		to, pattern := (uint(end)+1<<bucketShift-1)>>bucketShift, uint64(uint8(s))*0x0101_0101_0101_0101
		for {
			le.PutUint64(m.buckets[from:from+8:from+8], pattern)
			if from += 8; from >= to {
				break
			}
		}
		from = to
	}
	clear(m.buckets[from:]) // the leftover of the last symbol falls just past the end
	const half = 1 << (symbolBits - 1)
	m.likely = m.search(uint32(m.buckets[half>>bucketShift]), half)
	m.likelyStart = uint32(m.starts[m.likely])
	if m.likelyWidth = uint32(m.starts[m.likely+1]) - m.likelyStart; m.likelyWidth < half*3/2 || m.likely+1 == m.size {
		m.likelyWidth = 0
	}
}

// search returns the symbol whose interval holds target, given one that is not after it.
func (m *model) search(s, target uint32) uint32 {
	for s+256 < m.size && uint32(m.starts[s+256]) <= target {
		s += 256
	}
	for uint32(m.starts[s+1]) <= target {
		s++
	}
	return s
}

const bitBits = 13 // probabilities of bits are in units of 2^-13

// bitModel is the adaptive probability of a zero bit.
type bitModel struct {
	probability, zeros, total uint32
	cycle, untilUpdate        uint32
}

var newBitModel = bitModel{probability: 1 << (bitBits - 1), zeros: 1, total: 2, cycle: 4, untilUpdate: 4}

func (m *bitModel) update() {
	if m.total += m.cycle; m.total > 1<<bitBits {
		m.total, m.zeros = (m.total+1)/2, (m.zeros+1)/2
		if m.zeros == m.total {
			m.total++
		}
	}
	m.probability = m.zeros * (1 << 31 / m.total) >> (31 - bitBits)
	m.cycle = min(m.cycle*5/4, 64)
	m.untilUpdate = m.cycle
}
