package picture

import (
	"fmt"
	"image/color"
	"math"

	"github.com/polder/polder/metrics"
)

const waterCode = 9

var (
	paper   = rgb(0xffffff)
	ink     = rgb(0x22282e)
	nothing = rgb(0xf1f3f5) // where there are no points
	unrated = rgb(0xa9c0d6) // points without a heat
)

func rgb(hex uint32) color.RGBA {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 255}
}

// Style returns the name and colour of a LAS code. The thesis's classes have its colours: other green, ground
// brown, buildings yellow and water blue. With classes, a code has its class's name and colour.
func Style(code uint8, classes metrics.Classes) (name string, colour color.RGBA) {
	if class := classes.Lookup()[code]; class != metrics.NoClass {
		_, colour = Style(classes[class].Code, nil)
		return classes[class].Name, colour
	}
	standard := map[uint8]struct {
		name string
		hex  uint32
	}{
		0: {"never classified", 0xb4b8bc}, 1: {"other", 0x5da34f}, 2: {"ground", 0xa9805b},
		3: {"low vegetation", 0xb5d67c}, 4: {"medium vegetation", 0x3fb58a}, 5: {"high vegetation", 0x2c7a3f},
		6: {"building", 0xf4cf45}, 7: {"low noise", 0xd6409f}, waterCode: {"water", 0x4189d6}, 10: {"rail", 0x6b5b95},
		11: {"road", 0x77716c}, 14: {"wire", 0xe0592a}, 17: {"bridge deck", 0xcdb397}, 18: {"high noise", 0xd6409f},
		26: {"civil structure", 0xd39a86},
	}
	if style, ok := standard[code]; ok {
		return style.name, rgb(style.hex)
	}
	spare := [...]uint32{0xe15759, 0x9c6ade, 0x35b8c4, 0xf28e2b, 0xd37295, 0x4b4f9e, 0x8f9b2a}
	return fmt.Sprintf("code %d", code), rgb(spare[int(code)%len(spare)])
}

// Ramp colours heat. It runs with the square root, so that a little heat already shows.
type Ramp struct {
	title, cold, hot string
	full             float32 // the heat that gets the last colour
	stops            [3]color.RGBA
}

var (
	errorRamp = Ramp{"points wrong", "none", "all", 1, [3]color.RGBA{rgb(0xdcdcd8), rgb(0xf59a5b), rgb(0xd0101c)}}
	doubtRamp = Ramp{"confidence", "100%", "50% or less", 0.5, [3]color.RGBA{rgb(0xe4e4e0), rgb(0xe9a3c9), rgb(0x6a1090)}}
)

func (r *Ramp) colour(heat float32) color.RGBA {
	place := 2 * float32(math.Sqrt(float64(min(1, heat/r.full))))
	stop := min(1, int(place))
	return mix(r.stops[stop], r.stops[stop+1], place-float32(stop))
}

func mix(a, b color.RGBA, share float32) color.RGBA {
	channel := func(a, b uint8) uint8 { return uint8(float32(a) + share*(float32(b)-float32(a)) + 0.5) }
	return color.RGBA{channel(a.R, b.R), channel(a.G, b.G), channel(a.B, b.B), 255}
}

// lit darkens a colour for light under 1, and whitens it above.
func lit(colour color.RGBA, light float32) color.RGBA {
	if light > 1 {
		return mix(colour, paper, light-1)
	}
	return mix(color.RGBA{}, colour, light)
}
