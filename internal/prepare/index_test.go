package prepare

import (
	"context"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/polder/polder/cloud"
)

func TestAWindowHoldsItsBlockAndMarginAndLiesWithinNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := testPreparation
		p.BlockSize = rapid.SampledFrom([]float64{5, 12.345, 50}).Draw(t, "size")
		var points cloud.Points
		for range 200 {
			Append(&points, Packed{X: rapid.Int32Range(-90e3, 90e3).Draw(t, "x"), Y: rapid.Int32Range(-90e3, 90e3).Draw(t, "y")}, 0, 5e9)
		}
		index, _ := NewIndex(context.Background(), &points, p.BlockSize)
		at := rapid.SampledFrom(index.Squares()).Draw(t, "square")
		block := cloud.Rect{MinX: float64(at.X) * p.BlockSize, MinY: float64(at.Y) * p.BlockSize}
		block.MaxX, block.MaxY = block.MinX+p.BlockSize, block.MinY+p.BlockSize
		var want []int32
		var needed cloud.Points
		for i, x := range points.X {
			if block.Grow(p.Margin).Contains(x, points.Y[i]) {
				want = append(want, int32(i))
			}
			if p.Needs(block).Contains(x, points.Y[i]) {
				Append(&needed, pack(&points, i, 0, 5e9), 0, 5e9)
			}
		}
		var all, part Window
		index.Gather(&all, at, p, cloud.Extent{})
		index, _ = NewIndex(context.Background(), &needed, p.BlockSize)
		index.Gather(&part, at, p, cloud.Extent{})
		if got := slices.Sorted(slices.Values(all.Sources)); !slices.Equal(got, want) {
			t.Fatalf("the core has %v, want %v", got, want)
		}
		if !slices.Equal(all.Core, part.Core) || !slices.Equal(all.Around, part.Around) {
			t.Fatal("points beyond Needs changed the window")
		}
	})
}
