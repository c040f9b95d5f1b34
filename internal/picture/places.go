package picture

import (
	"cmp"
	"image"
	"slices"
)

// Place is a square of the map where much heat gathers.
type Place struct {
	X, Y, Side float64 // its centre and side, in metres
	Points     int64
	Heat       float64 // the mean over those points

	area image.Rectangle // in the raster
}

const placeMetres = 10

// hottestPlaces returns up to n squares that do not touch, by their summed heat.
func (r *raster) hottestPlaces(n int) []Place {
	if n == 0 {
		return nil
	}
	side := max(8, int(placeMetres/r.metres+0.5))
	var squares []Place
	for top := 0; top < r.height; top += side {
		for left := 0; left < r.width; left += side {
			if square := r.place(image.Rect(left, top, min(left+side, r.width), min(top+side, r.height))); square.Heat > 0 {
				square.Side = float64(side) * r.metres
				squares = append(squares, square)
			}
		}
	}
	slices.SortStableFunc(squares, func(a, b Place) int { return cmp.Compare(b.Heat*float64(b.Points), a.Heat*float64(a.Points)) })
	var places []Place
	for _, square := range squares {
		touches := func(p Place) bool { return p.area.Inset(-1 - side/2).Overlaps(square.area) }
		if len(places) < n && !slices.ContainsFunc(places, touches) {
			places = append(places, square)
		}
	}
	return places
}

func (r *raster) place(area image.Rectangle) Place {
	place := Place{
		X:    r.window.MinX + float64(area.Min.X+area.Max.X-1)/2*r.metres,
		Y:    r.window.MaxY - float64(area.Min.Y+area.Max.Y-1)/2*r.metres,
		area: area,
	}
	for row := area.Min.Y; row < area.Max.Y; row++ {
		for _, p := range r.pixels[row*r.width+area.Min.X : row*r.width+area.Max.X] {
			place.Heat += float64(p.heat)
			place.Points += int64(p.rated)
		}
	}
	place.Heat /= float64(max(1, place.Points))
	return place
}
