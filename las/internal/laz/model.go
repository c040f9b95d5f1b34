package laz

import "math/bits"

const (
	symbolBits = 15 // probabilities of symbols are in units of 2^-15
	maxSymbols = 516
	maxBuckets = 512
)

// model holds the adaptive probabilities of an alphabet. It counts symbols as they pass and turns the counts into
// intervals at growing distances. The arrays have fixed sizes to spare the coder a pointer; little of them is touched.
type model struct {
	untilUpdate  int32
	bucketShift  uint32
	size         int
	total, cycle uint32
	symbols      [maxSymbols + 2]struct{ start, count uint16 }
	// For decoding: the symbol at the low end of each equal share of the probability.
	buckets [2 * (maxBuckets + 4)]byte
}

func (m *model) reset(size int, encoding bool) {
	m.size, m.total, m.cycle = size, 0, uint32(size)
	m.bucketShift = uint32(symbolBits - min(bits.Len(uint(size-1))+3, bits.Len(maxBuckets-1)))
	for i := range m.symbols[:size] {
		m.symbols[i].count = 1
	}
	m.symbols[size].start = 1 << symbolBits
	m.update(encoding)
	m.cycle = uint32(size+6) / 2
	m.untilUpdate = int32(m.cycle)
}

func (m *model) update(encoding bool) {
	symbols := m.symbols[:m.size]
	if m.total += m.cycle; m.total > 1<<symbolBits {
		total := uint32(0)
		for i := range symbols {
			symbols[i].count = (symbols[i].count + 1) / 2
			total += uint32(symbols[i].count)
		}
		m.total = total
	}
	scale, sum := 1<<31/m.total, uint32(0)
	for i := range symbols {
		symbols[i].start = uint16(sum >> (31 - symbolBits))
		sum += scale * uint32(symbols[i].count)
	}
	m.cycle = min(m.cycle*5/4, uint32(m.size+6)*8)
	m.untilUpdate = int32(m.cycle)
	if !encoding {
		m.fillBuckets()
	}
}

// fillBuckets has each symbol write four buckets at a time and the next overwrite the excess, which saves a
// badly predicted branch for each.
func (m *model) fillBuckets() {
	shift := m.bucketShift & 31
	from, pattern := uint32(0), uint64(0)
	for _, next := range m.symbols[1 : m.size+1] {
		to := (uint32(next.start) + 1<<shift - 1) >> shift
		for {
			le.PutUint64(m.buckets[2*from:], pattern)
			if from += 4; from >= to {
				break
			}
		}
		from = to
		pattern += 0x0001_0001_0001_0001
	}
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
