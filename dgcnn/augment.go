package dgcnn

import (
	"math"
	"math/rand/v2"

	"github.com/polder/polder/cloud"
)

// leastAugmentedDensity is the fewest points per square metre that augmentation thins a block to.
const leastAugmentedDensity = 0.7

// augmentation makes a window look as if another scanner had seen it in other terrain.
type augmentation struct {
	xx, xy, yx, yy float32 // turns, mirrors and scales the plane
	stretch        float32 // scales heights
	keep           float64 // the share of the points that stay
	keepContext    float64 // the same for context, which has one point for each square metre

	tiltX, tiltY float32
	hills        []wave
	jitter       float32 // of heights, in millimetres

	noIntensity, noReturns bool
	gamma, offset          float64 // bend intensities, which keeps their ranks and changes their ratios
	outliers               int
}

type wave struct{ kx, ky, phase, height float32 }

func noAugmentation() augmentation {
	return augmentation{xx: 1, yy: 1, stretch: 1, keep: 1, keepContext: 1, gamma: 1}
}

// drawAugmentation picks the changes for a window of the given density. Water must stay level.
func drawAugmentation(random *rand.Rand, density float64, hasWater bool) augmentation {
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	logBetween := func(low, high float64) float64 { return math.Exp(between(math.Log(low), math.Log(high))) }
	chance := func(p float64) bool { return random.Float64() < p }

	a := noAugmentation()
	scale := logBetween(0.8, 1.2)
	sin, cos := math.Sincos(between(0, 2*math.Pi))
	a.xx, a.xy, a.yx, a.yy = float32(scale*cos), float32(-scale*sin), float32(scale*sin), float32(scale*cos)
	if chance(0.5) {
		a.xx, a.xy = -a.xx, -a.xy
	}
	a.stretch = float32(logBetween(0.87, 1.15))
	if density /= scale * scale; density > leastAugmentedDensity && chance(0.35) {
		// The larger of two draws, since sparse surveys are the rarer ones.
		target := max(logBetween(leastAugmentedDensity, density), logBetween(leastAugmentedDensity, density))
		a.keep, a.keepContext = target/density, min(1, target/min(density, 1))
	}
	if !hasWater && chance(0.25) {
		slope := logBetween(0.02, 0.3)
		a.tiltX = float32(slope * between(-1, 1))
		a.tiltY = float32(slope * between(-1, 1))
		for range 3 {
			length := logBetween(40e3, 300e3)
			sin, cos := math.Sincos(between(0, 2*math.Pi))
			a.hills = append(a.hills, wave{
				float32(cos / length), float32(sin / length), float32(between(0, 1)), float32(slope * length * between(0, 0.12)),
			})
		}
	}
	if chance(0.15) {
		a.jitter = float32(between(0, 35))
	}
	a.noIntensity, a.noReturns = chance(0.12), chance(0.1)
	if chance(0.5) {
		a.gamma, a.offset = logBetween(0.5, 1.4), between(0, 0.1)
	}
	if chance(0.1) {
		a.outliers = 1 + random.IntN(12)
	}
	return a
}

// place returns where an offset from the window's centre ends up.
func (a *augmentation) place(x, y int32) (float32, float32) {
	return a.xx*float32(x) + a.xy*float32(y), a.yx*float32(x) + a.yy*float32(y)
}

// alter changes all that is left once the points of a window are in place.
func (a *augmentation) alter(w *cloud.Window, random *rand.Rand) {
	base, brightest := w.Core[0].Z, uint16(1)
	for _, points := range [][]cloud.Packed{w.Core, w.Around} {
		for _, p := range points {
			brightest = max(brightest, p.Intensity)
		}
	}
	bent := make([]uint16, int(brightest)+1) // filled on demand; 0 is unknown
	for _, points := range [][]cloud.Packed{w.Core, w.Around} {
		for i := range points {
			p := &points[i]
			rise := (a.stretch-1)*float32(p.Z-base) + a.terrain(float32(p.X), float32(p.Y))
			if a.jitter > 0 {
				rise += a.jitter * (random.Float32() - random.Float32())
			}
			p.Z += int32(max(-1e6, min(1e6, rise)))
			if a.noReturns {
				p.Echo = 0
			}
			if a.noIntensity {
				p.Intensity = 0
			} else if a.gamma != 1 {
				if bent[p.Intensity] == 0 {
					bent[p.Intensity] = 1 + uint16(50000*(a.offset+math.Pow(float64(p.Intensity)/float64(brightest), a.gamma)))
				}
				p.Intensity = bent[p.Intensity]
			}
		}
	}
	a.addOutliers(w, random)
}

func (a *augmentation) terrain(x, y float32) float32 {
	z := a.tiltX*x + a.tiltY*y
	for _, h := range a.hills {
		// Two parabolas stand in for a sine.
		t := h.kx*x + h.ky*y + h.phase + 64
		t = 2*(t-float32(int32(t))) - 1
		z += h.height * 4 * t * (1 - float32(math.Abs(float64(t))))
	}
	return z
}

// addOutliers adds unlabelled noise, alone or in small clusters, far below and above.
func (a *augmentation) addOutliers(w *cloud.Window, random *rand.Rand) {
	for range a.outliers {
		points := &w.Core
		if len(w.Around) > 0 && random.IntN(2) == 0 {
			points = &w.Around
		}
		p := (*points)[random.IntN(len(*points))]
		p.Label = noLabel
		p.Z += int32(3000 * math.Exp(3.5*random.Float64()) * float64(1-2*min(random.IntN(4), 1)))
		for range 1 + random.IntN(2)*random.IntN(6) {
			*points = append(*points, p)
			p.X, p.Y, p.Z = p.X+random.Int32N(3001)-1500, p.Y+random.Int32N(3001)-1500, p.Z+random.Int32N(1001)-500
		}
	}
}
