package cloud

import (
	"fmt"
	"math"
	"slices"
)

// Inputs names a set of network inputs.
type Inputs string

// The sets of inputs.
const (
	LocalInputs  Inputs = "local"  // heights, shape, intensity and returns, all from nearby points
	ThesisInputs Inputs = "thesis" // the nine of Bai (2020), four of them relative to the tile
)

// Thinning names a way to choose the points that the network sees.
type Thinning string

// The ways to thin.
const (
	GridThinning   Thinning = "grid"   // one point for each cube of the spacing
	OctreeThinning Thinning = "octree" // cubes of twice the spacing, halved up to twice where they are not flat
)

// Preparation says how a cloud becomes the network's inputs. Lengths are in metres.
type Preparation struct {
	Inputs    Inputs   `json:"inputs"`
	Without   []string `json:"without,omitempty"` // groups of local inputs that are set to zero; see InputGroups
	Thinning  Thinning `json:"thinning"`
	Spacing   float64  `json:"spacing"`
	BlockSize float64  `json:"block_size"`
	Margin    float64  `json:"margin"`  // how far beyond its block the network sees points
	Blend     float64  `json:"blend"`   // how far beyond its block a result counts, fading out; at most half the margin
	Context   float64  `json:"context"` // how far beyond the margin the terrain is read
	// Samplings is how many times each block is thinned and labelled, each time on a shifted and mirrored grid.
	Samplings int `json:"samplings"`
}

// MaxSamplings is the largest Preparation.Samplings.
const MaxSamplings = 8

// InputGroups lists the names that Preparation.Without accepts.
func InputGroups() []string {
	return []string{"surface", "terrain", "shape", "intensity", "returns", "segments"}
}

// Validate reports a setting that is out of range.
func (p Preparation) Validate() error {
	if p.Inputs != LocalInputs && p.Inputs != ThesisInputs {
		return fmt.Errorf("the inputs are %q, not %q or %q", p.Inputs, LocalInputs, ThesisInputs)
	}
	if p.Thinning != GridThinning && p.Thinning != OctreeThinning {
		return fmt.Errorf("the thinning is %q, not %q or %q", p.Thinning, GridThinning, OctreeThinning)
	}
	for _, group := range p.Without {
		if p.Inputs != LocalInputs {
			return fmt.Errorf("only the %s inputs can go without a group", LocalInputs)
		}
		if !slices.Contains(InputGroups(), group) {
			return fmt.Errorf("%q is not a group of inputs; they are %v", group, InputGroups())
		}
	}
	for _, limit := range []struct {
		name             string
		value, low, high float64
	}{
		{"block size", p.BlockSize, 5, 250},
		{"spacing", p.Spacing, 0.2, 5},
		{"margin", p.Margin, 0, p.BlockSize / 2},
		{"blend", p.Blend, 0, p.Margin / 2},
		{"context", p.Context, 0, 100},
		{"number of samplings", float64(p.Samplings), 1, MaxSamplings},
	} {
		if within := limit.value >= limit.low && limit.value <= limit.high; !within {
			return fmt.Errorf("the %s is %g; it must be from %g to %g", limit.name, limit.value, limit.low, limit.high)
		}
	}
	return nil
}

// Needs returns the area whose points can influence the result for a point in `inner`.
func (p Preparation) Needs(inner Rect) Rect {
	size, blend := rounded(p.BlockSize), rounded(p.Blend)
	down := func(v float64) float64 { return math.Floor((rounded(v)-blend)/size) * size / 1000 }
	up := func(v float64) float64 { return math.Ceil((rounded(v)+blend)/size) * size / 1000 }
	return Rect{down(inner.MinX), down(inner.MinY), up(inner.MaxX), up(inner.MaxY)}.Grow(p.beyondBlock())
}

// NeedsInFull returns the part of Needs in which every point counts. In the rest only the lowest point of each
// square metre does, the least intense one if several are equally low.
func (p Preparation) NeedsInFull(inner Rect) Rect {
	if Millimetres(p.BlockSize)%1000 == 0 { // or the blocks' square metres are not the world's
		p.Context = 0
	}
	return p.Needs(inner)
}

// Reach returns the most by which Needs grows an area.
func (p Preparation) Reach() float64 { return p.Blend + p.BlockSize + p.beyondBlock() }

// The extra 2 m cover the cells in which the context is kept, and the rounding to millimetres.
func (p Preparation) beyondBlock() float64 { return p.Margin + p.Context + 2 }
