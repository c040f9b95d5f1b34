package dgcnn

import "math"

// relief is made-up terrain that is added to a window's heights, in millimetres. Holland has too little of its own.
type relief struct {
	tilt  line
	hills []landform
	banks []landform
	rocks []landform // waves with a crease between them
}

// line is a linear function of the plane.
type line struct{ x, y, offset float32 }

func (l line) at(x, y float32) float32 { return l.x*x + l.y*y + l.offset }

// landform is a height that varies along one direction: a wave, or a bank that rises while `along` goes from 0 to 1.
type landform struct {
	along  line
	height float32
}

func drawLine(d dice, length, offset float64) line {
	sin, cos := math.Sincos(d.between(0, 2*math.Pi))
	return line{float32(cos / length), float32(sin / length), float32(offset)}
}

// drawRelief is gentler under buildings, which it bends too.
func drawRelief(d dice, hasBuildings bool) (r relief) {
	hilly, steepest, banked, steepestBank := 0.3, 1.0, 0.3, 3.0
	if hasBuildings {
		hilly, steepest, banked, steepestBank = 0.22, 0.5, 0.08, 0.6
	}
	if d.chance(hilly) {
		slope := d.logBetween(0.05, steepest)
		r.tilt = drawLine(d, 1/(slope*d.between(0.1, 1)), 0)
		for range 3 {
			length := d.logBetween(25e3, 300e3)
			r.hills = append(r.hills, landform{drawLine(d, length, d.between(64, 65)), float32(slope * length * d.between(0, 0.1))})
		}
	}
	if d.chance(banked) {
		height := d.logBetween(1e3, 12e3)
		width := height / d.logBetween(0.2, steepestBank)
		up := drawLine(d, width, 0.5+d.between(-25e3, 25e3)/width)
		r.banks = append(r.banks, landform{up, float32(height)})
		if d.chance(0.6) { // a dike or embankment comes down again
			up.offset -= float32(1 + d.logBetween(3e3, 30e3)/width)
			r.banks = append(r.banks, landform{up, -float32(height * d.between(0.6, 1.2))})
		}
	}
	if !hasBuildings && d.chance(0.12) {
		ruggedness := d.logBetween(0.02, 0.15)
		for range 6 {
			length := d.logBetween(5e3, 70e3)
			r.rocks = append(r.rocks, landform{drawLine(d, length, d.between(256, 257)), float32(ruggedness * length * d.between(0.2, 1))})
		}
	}
	return r
}

// wave joins two parabolas, which stand in for a sine.
func (l landform) wave(x, y float32) float32 {
	t := l.along.at(x, y)
	t = 2*(t-float32(int32(t))) - 1
	return l.height * 4 * t * (1 - float32(math.Abs(float64(t))))
}

func (r *relief) at(x, y float32) float32 {
	z := r.tilt.at(x, y)
	for _, hill := range r.hills {
		z += hill.wave(x, y)
	}
	for _, rock := range r.rocks {
		z += float32(math.Abs(float64(rock.wave(x, y))))
	}
	for _, bank := range r.banks {
		t := max(0, min(1, bank.along.at(x, y)))
		z += bank.height * t * (1 + t*(3-2*t)) / 2
	}
	return z
}
