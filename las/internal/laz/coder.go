package laz

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"slices"
)

// coder is one arithmetic-coded stream, being written or read. Its hot methods never ask whether the buffer has
// run out: the caller calls reserve before each run of points.
type coder struct {
	encoding bool
	length   uint32 // of the interval; at least 2^24 between calls
	value    uint32 // decoding: the stream's place in the interval
	low      uint64 // encoding: the interval's base, below the last four bytes written, which a carry may yet change
	pos      int
	buf      []byte

	carries []int // encoding: the rare places where a carry went beyond low

	filled       int // decoding: how much of buf came from the stream
	src          io.ReaderAt
	next, end    int64 // the part of src not read yet
	inconsistent bool  // the stream held something that no encoder writes
	work         *workspace
}

const (
	minLength = 1 << 24
	carryRoom = 4 // bytes before an encoder's output, so that its first stores are like all others
	readAhead = 1 << 20
)

func (c *coder) startEncoding() {
	*c = coder{encoding: true, length: math.MaxUint32, buf: c.buf, work: c.work}
}

func (c *coder) startDecoding(src io.ReaderAt, offset, size int64) error {
	*c = coder{length: math.MaxUint32, buf: c.buf, work: c.work, src: src, next: offset, end: offset + size}
	if err := c.reserve(4); err != nil {
		return err
	}
	c.value, c.pos = binary.BigEndian.Uint32(c.buf), 4
	c.inconsistent = c.value >= c.length // every step keeps the value below the length, and relies on it
	return c.check()
}

// reserve makes it safe to code n more bytes. A decoder may then run past its stream's end into stale bytes,
// which the next call or check reports.
func (c *coder) reserve(n int) error {
	n += 16
	if c.encoding {
		c.grow(c.pos, c.pos+n)
		return nil
	}
	if err := c.check(); err != nil {
		return err
	}
	if c.filled-c.pos < n && c.next < c.end {
		kept := copy(c.buf, c.buf[c.pos:c.filled])
		more := int(min(c.end-c.next, int64(max(n, readAhead))))
		c.grow(kept, kept+more+n)
		if got, err := c.src.ReadAt(c.buf[kept:kept+more], c.next); got < more {
			return err
		}
		c.pos, c.filled, c.next = 0, kept+more, c.next+int64(more)
	}
	c.grow(c.filled, c.pos+n)
	return nil
}

func (c *coder) grow(keep, size int) {
	if len(c.buf) < size {
		c.buf = slices.Grow(c.buf[:keep], size-keep)
		c.buf = c.buf[:cap(c.buf)]
	}
}

func (c *coder) check() error {
	if c.pos > c.filled || c.inconsistent {
		return Damage("does not hold the points it should")
	}
	return nil
}

// consumed returns the place in src up to which the decoder has read.
func (c *coder) consumed() int64 { return c.next - int64(c.filled-c.pos) }

// finishDecoding relies on encoders padding a stream to exactly what a decoder reads. LAZ has no checksum, but
// a decoder thrown off by damage hardly ever ends on that very byte.
func (c *coder) finishDecoding() error {
	c.inconsistent = c.inconsistent || c.consumed() != c.end
	return c.check()
}

// finishEncoding returns the stream, which is valid until the coder is reused.
func (c *coder) finishEncoding() []byte {
	c.grow(c.pos, c.pos+32)
	end := c.pos + carryRoom + 4
	if c.length > 2*minLength {
		c.put(minLength, minLength>>1)
	} else {
		c.put(minLength>>1, minLength>>9)
	}
	for _, i := range c.carries {
		for i--; c.buf[i] == 0xff; i-- {
			c.buf[i] = 0
		}
		c.buf[i]++
	}
	clear(c.buf[c.pos+carryRoom : end])
	return c.buf[carryRoom:end]
}

// spare returns by how many bits, in whole bytes, length must grow to reach minLength.
func spare(length uint32) uint { return uint(-bits.Len32(length)) & 24 }

// put narrows an encoder's interval. It stores eight bytes whether or not any are final, to avoid a branch.
func (c *coder) put(start, length uint32) {
	low, pos, shift := c.low+uint64(start), c.pos, spare(length)
	if low < c.low {
		c.carries = append(c.carries, pos)
	}
	binary.BigEndian.PutUint64(c.buf[pos:pos+8:pos+8], low)
	c.low, c.length, c.pos = low<<shift, length<<shift, pos+int(shift/8)
}

// take narrows a decoder's interval.
func (c *coder) take(start, length uint32) {
	pos, shift := c.pos, spare(length)
	next := uint32(uint64(binary.BigEndian.Uint32(c.buf[pos:pos+4:pos+4])) << shift >> 32)
	c.value, c.length, c.pos = (c.value-start)<<shift|next, length<<shift, pos+int(shift/8)
}

// share returns the length of a symbol's part of the interval. The last also gets what the division left over.
func (c *coder) share(start, end uint32) uint32 {
	return (end-start)*(c.length>>symbolBits) + c.length&(1<<symbolBits-1)&-(end>>symbolBits)
}

// symbol codes s, one of size symbols, under the model in slot, which it makes on first use.
func (c *coder) symbol(slot **model, size int, s uint32) uint32 {
	m := *slot
	if m == nil {
		m = c.work.newModel(size, c.encoding)
		*slot = m
	}
	unit := c.length >> symbolBits
	if c.encoding {
		start, end := uint32(m.starts[s]), uint32(m.starts[s+1])
		c.put(start*unit, c.share(start, end))
	} else if start, length := m.likelyStart*unit, m.likelyWidth*unit; c.value-start < length {
		s = m.likely
		c.take(start, length)
	} else {
		// Decoding is one chain of dependent steps, so this takes the fewest: the bucket's symbol or the next
		// is nearly always right, and is chosen without a branch.
		target := c.value / unit
		first := uint(m.buckets[target>>bucketShift])
		start, middle, end := uint32(m.starts[first]), uint32(m.starts[first+1]), uint32(m.starts[first+2])
		beyond, next := target >= end, uint32(int32(middle-target-1)>>31)
		s, start, end = uint32(first)-next, start+(middle-start)&next, middle+(end-middle)&next
		if beyond {
			s = m.search(uint32(first), min(target, 1<<symbolBits-1))
			start, end = uint32(m.starts[s]), uint32(m.starts[s+1])
		}
		c.take(start*unit, c.share(start, end))
	}
	m.counts[s]++
	if m.untilUpdate--; m.untilUpdate == 0 {
		m.update(c.encoding)
	}
	return s
}

func (c *coder) byte(slot **model, b uint8) uint8 { return uint8(c.symbol(slot, 256, uint32(b))) }

// byteFrom codes b as its difference from a prediction.
func (c *coder) byteFrom(slot **model, predicted, b uint8) uint8 {
	return predicted + uint8(c.symbol(slot, 256, uint32(b-predicted)))
}

func (c *coder) bit(m *bitModel, b uint32) uint32 {
	if m.total == 0 {
		*m = newBitModel
	}
	split := m.probability * (c.length >> bitBits)
	if !c.encoding {
		b = flag(c.value >= split)
	}
	start, length := split&-b, split+(c.length-2*split)&-b
	if c.encoding {
		c.put(start, length)
	} else {
		c.take(start, length)
	}
	m.zeros += 1 - b
	if m.untilUpdate--; m.untilUpdate == 0 {
		m.update()
	}
	return b
}

// raw codes the n low bits of v, all values being equally likely.
func (c *coder) raw(n, v uint32) uint32 {
	if n > 19 {
		low := c.raw(16, v)
		return c.raw(n-16, v>>16)<<16 | low
	}
	unit := c.length >> n
	if c.encoding {
		v &= 1<<n - 1
		c.put(v*unit, unit)
	} else {
		v = c.value / unit
		c.take(v*unit, unit)
	}
	return v
}

func (c *coder) raw64(v uint64) uint64 {
	low := c.raw(32, uint32(v))
	return uint64(c.raw(32, uint32(v>>32)))<<32 | uint64(low)
}

func flag(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
