package main

import "math"

// water is how a stretch of water looks to the scanner, within the ranges of the few real ones. Lengths are in metres.
type water struct {
	level               float64
	answered            float64 // the share of pulses that it returns
	brightness, glitter float64 // the median intensity over the ground's, and the spread of its logarithm
	ripple              float64
	waves               [3]wave
	// Straight below the aircraft, water is a mirror: along this line it returns every pulse, and brightly.
	mirror       line
	mirrorGlints float64 // the logarithm of how much brighter it is there, or 0 where there is no such line
}

// line is a linear function of the plane.
type line struct{ x, y, offset float64 }

// drawLine returns one that is 0 at (x, y) and rises by 1 over `length`, in any direction.
func drawLine(d dice, x, y, length float64) line {
	sin, cos := math.Sincos(2 * math.Pi * d.Float64())
	return line{cos / length, sin / length, -(x*cos + y*sin) / length}
}

func (l line) at(x, y float64) float64 { return l.x*x + l.y*y + l.offset }

type wave struct {
	phase  line
	height float64
}

// drawWater returns water around (x, y). The wider it is, the higher its waves may be.
func drawWater(d dice, x, y, width float64) water {
	w := water{brightness: d.between(0.08, 0.6), glitter: d.between(0.4, 1.2), ripple: d.between(0.008, 0.035)}
	if w.answered = d.between(0.15, 1); width > 8 && d.Float64() < 0.5 {
		w.answered = d.between(0.01, 0.3)
	}
	if height := min(width, 80) * d.between(1e-4, 1.2e-3); width > 8 {
		for i := range w.waves {
			w.waves[i] = wave{drawLine(d, x, y, d.between(0.3, 2.5)), height * d.between(0.3, 1)}
		}
	}
	if d.Float64() < 0.3 {
		w.mirror, w.mirrorGlints = drawLine(d, x+10*d.NormFloat64(), y+10*d.NormFloat64(), d.between(3, 25)), d.between(1.5, 5.5)
	}
	return w
}

// echo fires a pulse at the water, `fromShore` metres out. gain is its intensity over the ground's.
func (w *water) echo(d dice, x, y, fromShore float64) (z, gain float64, answered bool) {
	across := w.mirror.at(x, y)
	glint := w.mirrorGlints * math.Exp(-across*across)
	if d.Float64() > w.answered*(1+math.Exp(-fromShore))+glint/3 {
		return 0, 0, false
	}
	if d.Float64() < 0.03 {
		glint += 3
	}
	z = w.level + w.ripple*d.NormFloat64()
	for _, wave := range w.waves {
		z += wave.height * math.Sin(wave.phase.at(x, y))
	}
	return z, w.brightness * math.Exp(glint+w.glitter*d.NormFloat64()), true
}
