package dgcnn

import (
	"math"
	"math/rand/v2"

	"github.com/polder/polder/internal/prepare"
)

// leastAugmentedDensity is the fewest points per square metre that augmentation thins a block to.
const leastAugmentedDensity = 0.7

// augmentation makes a window look as if another scanner had seen it in other terrain. Lengths are in millimetres.
type augmentation struct {
	xx, xy, yx, yy float32 // turns, mirrors and scales the plane
	stretch        float32 // scales heights
	keep           float64 // the share of the points that stay
	keepContext    float64 // the same for context, which has one point for each square metre
	edges          []line  // of a small file; the points beyond them go
	// leaves is the chance that a later return is lost, and that a first return was the only one, as in summer.
	leaves float64

	relief  relief
	drained bool    // the water goes, since the relief would bend it
	jitter  float32 // of heights

	noIntensity, noReturns bool
	gamma, offset          float64 // bend intensities, which keeps their ranks and changes their ratios
	speckle                float64 // the spread of the logarithm of noise in intensity, or rough ground would pass for water
	spikes                 float64 // the share of points whose intensity is saturated
	outliers, swarm        int
}

// dice adds ranges and chances to a random source.
type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool             { return d.Float64() < p }
func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }
func (d dice) logBetween(low, high float64) float64 {
	return math.Exp(d.between(math.Log(low), math.Log(high)))
}

func noAugmentation() augmentation {
	return augmentation{xx: 1, yy: 1, stretch: 1, keep: 1, keepContext: 1, gamma: 1}
}

// drawAugmentation picks the changes for a window of the given density.
func drawAugmentation(random *rand.Rand, density float64, hasWater, hasBuildings bool) augmentation {
	d, a := dice{random}, noAugmentation()
	scale := d.logBetween(0.8, 1.2)
	sin, cos := math.Sincos(d.between(0, 2*math.Pi))
	a.xx, a.xy, a.yx, a.yy = float32(scale*cos), float32(-scale*sin), float32(scale*sin), float32(scale*cos)
	if d.chance(0.5) {
		a.xx, a.xy = -a.xx, -a.xy
	}
	a.stretch = float32(d.logBetween(0.88, 1.14))
	if density /= scale * scale; density > leastAugmentedDensity && d.chance(0.3) {
		// The larger of two draws, since sparse surveys are the rarer ones.
		target := max(d.logBetween(leastAugmentedDensity, density), d.logBetween(leastAugmentedDensity, density))
		a.keep, a.keepContext = target/density, min(1, target)
	}
	a.edges = drawEdges(d)
	if d.chance(0.2) {
		a.leaves = d.between(0.4, 0.97)
	}
	if !hasWater || d.chance(0.2) {
		a.relief = drawRelief(d, hasBuildings)
		a.drained = len(a.relief.hills)+len(a.relief.banks)+len(a.relief.rocks) > 0
	}
	if d.chance(0.1) {
		a.jitter = float32(d.between(0, 35))
	}
	a.noIntensity, a.noReturns = d.chance(0.12), d.chance(0.1)
	if d.chance(0.5) {
		a.gamma, a.offset = d.logBetween(0.5, 1.4), d.logBetween(0.01, 1)
	}
	if !a.noIntensity && d.chance(0.15) {
		a.speckle = d.between(0.1, 0.7)
	}
	if !a.noIntensity && d.chance(0.08) {
		a.spikes = d.logBetween(2e-4, 1e-2)
	}
	if d.chance(0.1) {
		a.outliers = 1 + d.IntN(12)
	}
	if d.chance(0.02) {
		a.swarm = int(d.logBetween(30, 600))
	}
	return a
}

// drawEdges returns nothing, or the edges of a small file or of a narrow strip.
func drawEdges(d dice) (edges []line) {
	if d.chance(0.06) {
		halfWidth := float32(d.logBetween(1500, 10e3))
		return []line{{1, 0, -halfWidth}, {-1, 0, -halfWidth}}
	}
	if d.chance(0.3) {
		for _, normal := range [][2]float32{{1, 0}, {0, 1}, {-1, 0}, {0, -1}} {
			edges = append(edges, line{normal[0], normal[1], -float32(d.logBetween(10e3, 50e3))})
		}
	}
	return edges
}

// place returns where an offset from the window's centre ends up.
func (a *augmentation) place(x, y int32) (float32, float32) {
	return a.xx*float32(x) + a.xy*float32(y), a.yx*float32(x) + a.yy*float32(y)
}

// hides reports whether a point that is in place goes.
func (a *augmentation) hides(p prepare.Packed, random *rand.Rand) bool {
	for _, edge := range a.edges {
		if edge.at(float32(p.X), float32(p.Y)) > 0 {
			return true
		}
	}
	return a.leaves > 0 && p.Return() > 1 && random.Float64() < a.leaves
}

// alter changes all that is left once the points of a window are in place. Noise that it adds gets noiseLabel.
func (a *augmentation) alter(w *prepare.Window, noiseLabel uint8, random *rand.Rand) {
	base := w.Core[0].Z
	for _, points := range [][]prepare.Packed{w.Core, w.Around} {
		for i := range points {
			p := &points[i]
			rise := (a.stretch-1)*float32(p.Z-base) + a.relief.at(float32(p.X), float32(p.Y))
			if a.jitter > 0 {
				rise += a.jitter * (random.Float32() - random.Float32())
			}
			p.Z += int32(max(-1e6, min(1e6, rise)))
			if a.noReturns || a.leaves > 0 && p.Return() == 1 && random.Float64() < a.leaves {
				p.Echo = 0
			}
		}
	}
	if a.noIntensity || a.gamma != 1 {
		a.alterIntensity(w)
	}
	if a.speckle > 0 {
		a.addSpeckle(w, random)
	}
	for range int(a.spikes * float64(len(w.Core))) {
		w.Core[random.IntN(len(w.Core))].Intensity = math.MaxUint16
	}
	a.addNoise(w, noiseLabel, dice{random})
}

func (a *augmentation) alterIntensity(w *prepare.Window) {
	brightest, sum := uint16(1), 1
	for _, points := range [][]prepare.Packed{w.Core, w.Around} {
		for _, p := range points {
			brightest, sum = max(brightest, p.Intensity), sum+int(p.Intensity)
		}
	}
	mean := float64(sum) / float64(len(w.Core)+len(w.Around))
	bent := make([]uint16, int(brightest)+1) // filled on demand
	for _, points := range [][]prepare.Packed{w.Core, w.Around} {
		for i, p := range points {
			if bent[p.Intensity] == 0 && !a.noIntensity {
				bent[p.Intensity] = 1 + uint16(1000*min(65, a.offset+math.Pow(float64(p.Intensity)/mean, a.gamma)))
			}
			points[i].Intensity = bent[p.Intensity]
		}
	}
}

func (a *augmentation) addSpeckle(w *prepare.Window, random *rand.Rand) {
	var gains [256]float32
	for i := range gains {
		gains[i] = float32(math.Exp(a.speckle * random.NormFloat64()))
	}
	for _, points := range [][]prepare.Packed{w.Core, w.Around} {
		for i, p := range points {
			points[i].Intensity = uint16(min(math.MaxUint16, float32(p.Intensity)*gains[uint8(random.Uint32())]))
		}
	}
}

// addNoise adds stray points below and above: alone, in small clusters, or as a swarm.
func (a *augmentation) addNoise(w *prepare.Window, label uint8, d dice) {
	core := w.Core
	for range a.outliers {
		points := &w.Core
		if len(w.Around) > 0 && d.chance(0.5) {
			points = &w.Around
		}
		p, depth := (*points)[d.IntN(len(*points))], d.logBetween(1500, 100e3)
		if d.chance(0.25) {
			depth = -depth
		}
		if p.Z, p.Label = p.Z-int32(depth), label; math.Abs(depth) < 30e3 {
			p.Label = noLabel // it may have landed on anything
		}
		for range 1 + d.IntN(2)*d.IntN(6) {
			*points = append(*points, p)
			p.X, p.Y, p.Z = p.X+d.Int32N(3001)-1500, p.Y+d.Int32N(3001)-1500, p.Z+d.Int32N(1001)-500
		}
	}
	height := d.logBetween(20e3, 100e3)
	for range a.swarm {
		p := core[d.IntN(len(core))]
		p.Z, p.Label = p.Z+int32(d.between(-height, height)), noLabel
		w.Core = append(w.Core, p)
	}
}
