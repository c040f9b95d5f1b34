package cloud

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAWindowHoldsItsBlockAndMarginAndLiesWithinNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := testPreparation
		p.BlockSize = rapid.SampledFrom([]float64{5, 12.345, 50}).Draw(t, "size")
		var points Points
		for range 200 {
			points.Append(Packed{X: rapid.Int32Range(-90e3, 90e3).Draw(t, "x"), Y: rapid.Int32Range(-90e3, 90e3).Draw(t, "y")}, 0, 5e9)
		}
		index, _ := NewIndex(context.Background(), &points, p.BlockSize)
		at := rapid.SampledFrom(index.Squares()).Draw(t, "square")
		block := Rect{float64(at.X) * p.BlockSize, float64(at.Y) * p.BlockSize, float64(at.X+1) * p.BlockSize, float64(at.Y+1) * p.BlockSize}
		var want []int32
		var needed Points
		for i, x := range points.X {
			if block.Grow(p.Margin).Contains(x, points.Y[i]) {
				want = append(want, int32(i))
			}
			if p.Needs(block).Contains(x, points.Y[i]) {
				needed.Append(points.pack(i, 0, 5e9), 0, 5e9)
			}
		}
		var all, part Window
		index.Gather(&all, at, p, Extent{})
		index, _ = NewIndex(context.Background(), &needed, p.BlockSize)
		index.Gather(&part, at, p, Extent{})
		if got := slices.Sorted(slices.Values(all.Sources)); !slices.Equal(got, want) {
			t.Fatalf("the core has %v, want %v", got, want)
		}
		if !slices.Equal(all.Core, part.Core) || !slices.Equal(all.Around, part.Around) {
			t.Fatal("points beyond Needs changed the window")
		}
	})
}

func TestNeeds(t *testing.T) {
	p := testPreparation
	if got, want := p.Needs(Rect{0, -20, 40, 1}), (Rect{-34, -54, 74, 54}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := p.Needs(Everywhere); got != Everywhere {
		t.Errorf("got %v", got)
	}
}

func TestARectangleRoundsAsBlocksDo(t *testing.T) {
	if x := math.Nextafter(50, 0); (Rect{0, 0, 50, 1}).Contains(x, 0) || !(Rect{50, 0, 100, 1}).Contains(x, 0) {
		t.Error("a stored 50.000 that decodes a hair low belongs to the block from 50 m")
	}
}

func TestValidateNamesTheFault(t *testing.T) {
	one := []float64{1}
	for want, points := range map[string]Points{
		"equally long": {X: one},
		"Returns has":  {X: one, Y: one, Z: one, Returns: []uint8{1, 1}},
		"finite":       {X: one, Y: one, Z: []float64{math.NaN()}},
		"within":       {X: []float64{1e13}, Y: one, Z: one},
	} {
		if err := points.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
