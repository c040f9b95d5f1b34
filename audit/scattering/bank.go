package scattering

import (
	"context"
	"sync"

	"github.com/polder/polder/audit/internal/simd"
)

// axis has the operators for one padded length, at each level of subsampling.
type axis struct {
	forward, inverse, smooth [scales]operator
}

func newAxis(length int) (a axis) {
	for level := range scales {
		a.forward[level], a.inverse[level] = fourierOperator(length>>level, -1), fourierOperator(length>>level, 1)
		a.smooth[level] = smoothing(length, level)
	}
	return a
}

// bank has all that depends on an image's padded size.
type bank struct {
	width, height int
	across, down  axis
	// wavelets[scale][level] is a spectrum, which is real, scaled for the inverse transform.
	wavelets [scales][scales][]simd.Vector
}

func newBank(work *lineWork, width, height int) *bank {
	b := &bank{width: width, height: height, across: newAxis(width), down: newAxis(height)}
	var periodic plane
	for scale, square := range spatialWavelets() {
		clear(periodic.resize(width, height).pixels)
		for y := range square.height {
			row := periodic.row(wrap(y-square.height/2, height))
			for x, v := range square.row(y) {
				to := &row[wrap(x-square.width/2, width)]
				for lane := range orientations {
					to.Re[lane] += v.Re[lane]
					to.Im[lane] += v.Im[lane]
				}
			}
		}
		work.apply(&periodic, &periodic, b.across.forward[0], b.down.forward[0])
		for level := range max(scale, 1) {
			b.wavelets[scale][level] = crop(&periodic, level)
		}
	}
	return b
}

// crop keeps the frequencies that a subsampled image has.
func crop(spectrum *plane, level int) []simd.Vector {
	width, height := spectrum.width>>level, spectrum.height>>level
	source := func(i, n, full int) int { return i + i/(n/2)*(full-n) }
	cropped, scale := make([]simd.Vector, width*height), 1/float32(width*height)
	for y := range height {
		row := spectrum.row(source(y, height, spectrum.height))
		for x := range width {
			for lane, v := range &row[source(x, width, spectrum.width)].Re {
				cropped[y*width+x][lane] = v * scale
			}
		}
	}
	return cropped
}

// cachedPixels bounds the kept banks, at about 100 bytes a pixel.
const cachedPixels = 1 << 19

var banks struct {
	sync.Mutex
	bySize map[[2]int]*bank
	pixels int
}

// bankFor keeps banks, since a building's bands, and many buildings, share a padded size.
func bankFor(ctx context.Context, width, height int) (*bank, error) {
	size := [2]int{width, height}
	banks.Lock()
	b := banks.bySize[size]
	banks.Unlock()
	if b != nil {
		return b, nil
	}
	b = newBank(&lineWork{cancelled: ctx.Done()}, width, height)
	if width*height > cachedPixels || ctx.Err() != nil {
		return b, ctx.Err()
	}
	banks.Lock()
	defer banks.Unlock()
	if banks.pixels += width * height; banks.pixels > cachedPixels || banks.bySize == nil {
		banks.bySize, banks.pixels = map[[2]int]*bank{}, width*height
	}
	banks.bySize[size] = b
	return b, nil
}
