package classify

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/cloudio"
)

// Strays are the outermost points, up to one in strayRarity, that an empty band parts from the rest.
const (
	strayRarity = 1000
	bandBits    = 14 // a band is 16 m wide, in millimetres
	maxBands    = 1 << 16
)

// bands counts points along one axis.
type bands map[int64]*band

type band struct{ count, low, high int64 }

func (b bands) add(v int64) {
	in := b[v>>bandBits]
	if in == nil {
		in = &band{low: v, high: v}
		b[v>>bandBits] = in
	}
	in.count, in.low, in.high = in.count+1, min(in.low, v), max(in.high, v)
}

// extent returns the least and the greatest coordinate, in metres, once at most `strays` points are gone from each end.
func (b bands) extent(strays int64) (low, high float64) {
	keys := slices.Sorted(maps.Keys(b))
	outermost := func() *band {
		first, before := 0, int64(0)
		for i := 1; i < len(keys); i++ {
			if before += b[keys[i-1]].count; before <= strays && max(keys[i]-keys[i-1], keys[i-1]-keys[i]) > 1 {
				first = i
			}
		}
		return b[keys[first]]
	}
	low = metres(outermost().low)
	slices.Reverse(keys)
	return low, metres(outermost().high)
}

// measure replaces the header's bounds by those of the points, without strays. A damaged tile keeps the header's,
// and fails when it is read again.
func (t *tile) measure(ctx context.Context, opts cloudio.Options) {
	xs, ys, count := bands{}, bands{}, int64(0)
	err := t.scan(ctx, opts, func(int) {}, func(p *point, _ uint8) error {
		xs.add(p.x)
		ys.add(p.y)
		if count++; len(xs)+len(ys) > maxBands {
			return errors.New("too scattered to measure")
		}
		return nil
	})
	if err == nil && count > 0 {
		var r cloud.Rect
		r.MinX, r.MaxX = xs.extent(count / strayRarity)
		r.MinY, r.MaxY = ys.extent(count / strayRarity)
		t.bounds = r
	}
}
