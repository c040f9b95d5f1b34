package cloud

import (
	"math"
	"strings"
	"testing"
)

func TestNeeds(t *testing.T) {
	p := Preparation{BlockSize: 20, Margin: 2, Context: 30}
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
