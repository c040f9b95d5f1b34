package main

import "math"

// AHN is flown in winter, when pulses pass through trees. A crown in full leaf is a closed, lumpy surface, which a
// model that never saw one takes for a roof. So crowns and hedges are planted on real ground.

// crown is a cluster of ellipsoids. Lengths are in metres.
type crown struct {
	lobes      []lobe
	height     float64 // of the lobes' centres above the ground
	depth      float64 // how far a pulse goes in, on average
	passed     float64 // the share of the pulses that also reach the ground
	brightness float64
}

type lobe struct{ x, y, z, radius, halfHeight float64 }

func drawCrown(d dice, p plot) crown {
	x, y := p.draw(d, 0.12)
	c := crown{depth: d.between(0.06, 0.5), passed: d.between(0.03, 0.6), brightness: d.between(0.4, 1.4)}
	if d.Float64() < 0.25 { // a hedge
		sin, cos := math.Sincos(2 * math.Pi * d.Float64())
		radius, length := d.between(0.5, 1.4), d.between(4, 20)
		c.height, c.depth = d.between(0.7, 3), c.depth/2
		for along := -length / 2; along < length/2; along += radius / 2 {
			c.lobes = append(c.lobes, lobe{x + along*cos, y + along*sin, 0.12 * d.NormFloat64(), radius * d.between(0.8, 1.2), radius / 2})
		}
		return c
	}
	radius := d.between(1.2, 7)
	rise := radius * d.between(0.4, 1.5)
	c.height = radius * d.between(0.3, 2.2)
	c.lobes = append(c.lobes, lobe{x, y, 0, 0.8 * radius, 0.8 * rise})
	for range int(radius * radius * d.between(0.7, 3)) {
		sin, cos := math.Sincos(2 * math.Pi * d.Float64())
		out, size := math.Sqrt(d.Float64()), d.between(0.4, 1.5)
		z := rise * math.Sqrt(1-out*out) * d.between(0.6, 0.95)
		c.lobes = append(c.lobes, lobe{x + 0.85*radius*out*cos, y + 0.85*radius*out*sin, z, size, size * d.between(0.5, 1)})
	}
	return c
}

// top returns the crown's height above the ground at a place, or 0 beside it.
func (c *crown) top(x, y float64) (top float64) {
	for _, l := range c.lobes {
		if inside := 1 - ((x-l.x)*(x-l.x)+(y-l.y)*(y-l.y))/(l.radius*l.radius); inside > 0 {
			top = max(top, c.height+l.z+l.halfHeight*math.Sqrt(inside))
		}
	}
	return top
}

// plant stops the pulses that reached the ground under a crown.
func (s *scene) plant(c crown, p plot, d dice) {
	const echoSpacing = 1.5
	for _, i := range p.points {
		if s.codes[i] != groundCode && s.codes[i] != waterCode {
			continue
		}
		top := c.top(s.X[i], s.Y[i])
		height := top - c.depth*d.ExpFloat64()
		if top == 0 || height < 0.4 {
			continue
		}
		s.Return[i], s.Returns[i] = 1, 1
		if height > echoSpacing && d.Float64() < c.passed {
			s.Returns[i], s.Intensity[i] = 2, s.Intensity[i]/2
			s.addPoint(&s.Points, i, s.codes[i])
			s.Return[len(s.codes)-1] = 2
		}
		s.Z[i], s.codes[i] = s.Z[i]+height, vegetationCode
		s.scaleIntensity(i, c.brightness*math.Exp(0.25*d.NormFloat64()))
	}
}
