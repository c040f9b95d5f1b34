package synth

import "math"

const terrainStep = 2 // metres between the heights that are stored

// cover is what lies on the ground.
type cover struct {
	brightness float64
	roughness  float64 // the spread of its heights, in metres
	code       uint8
}

var (
	grass  = cover{190, 0.035, CodeGround}
	paving = cover{105, 0.015, CodeGround}
	road   = cover{60, 0.012, CodeGround}
	bridge = cover{65, 0.012, CodeBridge}
	water  = cover{25, 0.025, CodeWater}
)

// The canal runs along x through the middle of every district in its row, between quays.
type canal struct{ halfWidth, level float64 }

// A lake is an oval with a wavy shore and sloping banks.
type lake struct{ x, y, radiusX, radiusY, phase, level float64 }

const bankWidth = 9

// shoreDistance is roughly the distance to the shore, and negative on the water.
func (l *lake) shoreDistance(x, y float64) float64 {
	u, v := (x-l.x)/l.radiusX, (y-l.y)/l.radiusY
	wave := 0.08 * (math.Sin(4*u+l.phase) + math.Sin(3*v+2*l.phase))
	return (math.Sqrt(u*u+v*v) - 1 + wave) * min(l.radiusX, l.radiusY)
}

// terrain is a district's ground, with the scanner's margin around it.
type terrain struct {
	heights []float64
	canal   *canal
	lake    *lake
	paved   bool // between the streets; else grass
}

const terrainSide = (districtSize+2*scanMargin)/terrainStep + 2

// raiseHills stores a sum of waves that runs on unbroken from district to district.
func (d *district) raiseHills() {
	d.heights = make([]float64, terrainSide*terrainSide)
	for i := range d.heights {
		d.heights[i] = d.town.Z
	}
	waves, relief := d.town.dice(forHills, 0, 0), max(d.town.Relief, 0)
	for _, wave := range []struct{ length, height float64 }{
		{610, 0.55 * relief}, {370, 0.3 * relief}, {170, 0.12 * relief}, {71, 0.03*relief + 0.12}, {23, 0.04},
	} {
		sin, cos := math.Sincos(waves.between(0, 2*math.Pi))
		phase, perMetre := waves.between(0, 2*math.Pi), 2*math.Pi/wave.length
		for i := range d.heights {
			x := float64(d.column*districtSize + i%terrainSide*terrainStep)
			y := float64(d.row*districtSize + i/terrainSide*terrainStep)
			d.heights[i] += wave.height * math.Sin(phase+perMetre*(x*cos+y*sin))
		}
	}
}

func (t *terrain) digLake(l lake) {
	l.level = math.Inf(1)
	distances := make([]float64, len(t.heights))
	for i, height := range t.heights {
		distances[i] = l.shoreDistance(float64(i%terrainSide*terrainStep-scanMargin), float64(i/terrainSide*terrainStep-scanMargin))
		if distances[i] < bankWidth {
			l.level = min(l.level, height-0.5)
		}
	}
	for i, distance := range distances {
		rise := max(0, min(1, distance/bankWidth))
		t.heights[i] = l.level + (t.heights[i]-l.level)*rise*(2-rise)
	}
	t.lake = &l
}

func (t *terrain) height(x, y float64) float64 {
	u, v := (x+scanMargin)/terrainStep, (y+scanMargin)/terrainStep
	column, row := int(u), int(v)
	u, v = u-float64(column), v-float64(row)
	h := t.heights[row*terrainSide+column:]
	return (h[0]*(1-u)+h[1]*u)*(1-v) + (h[terrainSide]*(1-u)+h[terrainSide+1]*u)*v
}

// groundRange returns the lowest and highest ground under a rectangle's corners and centre.
func (t *terrain) groundRange(at frame, length, width float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, side := range [][2]float64{{-1, -1}, {1, -1}, {1, 1}, {-1, 1}, {0, 0}} {
		corner := at.toOuter(Vec{side[0] * length / 2, side[1] * width / 2})
		height := t.height(corner[0], corner[1])
		low, high = min(low, height), max(high, height)
	}
	return low, high
}

// surface returns the height and cover of the ground or water at a place.
func (t *terrain) surface(x, y float64) (float64, cover) {
	const kerb = 0.12
	height := t.height(x, y)
	fromEdge := min(x, y, districtSize-x, districtSize-y)
	fromQuay := math.Inf(1)
	if t.canal != nil {
		fromQuay = math.Abs(y-districtSize/2) - t.canal.halfWidth
	}
	switch {
	case fromQuay < 0 && fromEdge < roadWidth/2+2:
		return height - kerb, bridge
	case fromQuay < 0:
		return t.canal.level, water
	case fromEdge < roadWidth/2:
		return height - kerb, road
	case t.lake != nil && height < t.lake.level+0.02 && t.lake.shoreDistance(x, y) < bankWidth:
		return t.lake.level, water
	case t.paved || fromEdge < frontage || fromQuay < frontage:
		return height, paving
	}
	return height, grass
}
