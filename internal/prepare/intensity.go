package prepare

// brightness puts intensities on a scale that does not depend on the scanner: their rank among the lowest point of
// each terrain cell. That sample is mostly ground and roofs, and does not change with the density.
type brightness struct {
	ranks     []float32 // by intensity, from -1 to 1
	perMedian float32   // 0 when the intensities say nothing
}

func (b *brightness) build(t *terrain) {
	least, most, total := uint16(65535), uint16(0), float32(0)
	for _, key := range t.keys {
		if key != noKey {
			least, most, total = min(least, uint16(key)), max(most, uint16(key)), total+1
		}
	}
	if least == most {
		b.ranks, b.perMedian = append(b.ranks[:0], 0), 0
		return
	}
	b.ranks = filled(b.ranks, int(most)+2, 0)
	for _, key := range t.keys {
		if key != noKey {
			b.ranks[uint16(key)]++
		}
	}
	below := float32(0)
	for value, count := range b.ranks {
		if below <= total/2 && count > 0 {
			b.perMedian = 1 / float32(max(value, 1))
		}
		b.ranks[value] = (2*below+count)/total - 1
		below += count
	}
}

func (b *brightness) rank(intensity uint16) float32 {
	return b.ranks[min(int(intensity), len(b.ranks)-1)]
}

// ratio keeps apart the very dark and the very bright, which rank alike: water is one or the other.
func (b *brightness) ratio(intensity uint16) float32 {
	if b.perMedian == 0 {
		return 0
	}
	return 2*squash(min(float32(intensity)*b.perMedian, 16)*15) - 2
}
