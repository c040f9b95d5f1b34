package picture

import (
	"context"
	"errors"
	"image/color"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/polder/polder/internal/cloudio"
)

// scene is flat ground, 100 m square at 4 points/m², with a 10 m high building in its north-east.
type scene struct {
	cloudio.Batch
	heat []float32
}

func newScene() *scene {
	s := &scene{}
	for i := range 200 * 200 {
		if x, y := float64(i%200)/2, float64(i/200)/2; x > 70 && x < 90 && y > 70 && y < 90 {
			s.add(x, y, 10, 6)
		} else {
			s.add(x, y, 0, 2)
		}
	}
	return s
}

func (s *scene) add(x, y, z float64, code uint8) {
	s.X, s.Y, s.Z = append(s.X, x), append(s.Y, y), append(s.Z, z)
	s.Class, s.Withheld = append(s.Class, code), append(s.Withheld, false)
}

func (s *scene) source(side float64) Source {
	return Source{
		Info: cloudio.Info{Count: int64(s.Len()), Max: [3]float64{side, side}},
		Scan: func(_ context.Context, visit Visit) error { return visit(&s.Batch, s.heat) },
	}
}

func mustDraw(t *testing.T, source Source, opts Options) *Picture {
	t.Helper()
	picture, err := Draw(t.Context(), source, opts)
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

func countPixels(p *Picture, code uint8) (n int) {
	_, colour := Style(code, nil)
	for y := range p.Image.Rect.Dy() {
		for x := range p.Image.Rect.Dx() {
			if p.Image.RGBAAt(x, y) == colour {
				n++
			}
		}
	}
	return n
}

func TestMapHasNorthUpAndShadowsToTheSouthEast(t *testing.T) {
	const size, margin = 500, 13
	s := newScene()
	s.add(20, 20, 500, 18) // noise hides nothing
	picture := mustDraw(t, s.source(99.5), Options{Size: size})
	at := func(x, y float64) color.RGBA {
		return picture.Image.RGBAAt(margin+int(x*size/100), margin+size-int(y*size/100))
	}
	_, ground := Style(2, nil)
	_, building := Style(6, nil)
	if at(80, 80) != building || at(20, 20) != ground || at(68, 92) != ground || at(92, 68).R >= ground.R {
		t.Errorf("roof %v, ground %v, sunny side %v, shady side %v", at(80, 80), at(20, 20), at(68, 92), at(92, 68))
	}
}

func TestFrameFollowsThePointsWhenTheBoundsMislead(t *testing.T) {
	want := countPixels(mustDraw(t, newScene().source(99.5), Options{Size: 400}), 2)
	strayed := newScene()
	strayed.add(50000, 50000, 0, 2)
	for name, source := range map[string]Source{"stray point": strayed.source(50000), "small bounds": newScene().source(10), "no bounds": newScene().source(0)} {
		if got := countPixels(mustDraw(t, source, Options{Size: 400}), 2); 100*got < 85*want {
			t.Errorf("%s: %d pixels of ground, against %d", name, got, want)
		}
	}
}

func TestSectionShowsOnlyItsSlice(t *testing.T) {
	through := mustDraw(t, newScene().source(100), Options{Section: &Section{0, 80, 100, 80, 2}})
	beside := mustDraw(t, newScene().source(100), Options{Section: &Section{0, 60, 100, 60, 2}})
	if countPixels(through, 6) == 0 || countPixels(beside, 6) != 0 || countPixels(beside, 2) == 0 {
		t.Error("the building must be in the first section alone")
	}
}

func TestHottestPlaceComesFirst(t *testing.T) {
	s := newScene()
	s.heat = make([]float32, s.Len())
	for i := range s.heat {
		if math.Hypot(s.X[i]-35, s.Y[i]-15) < 3 || math.Hypot(s.X[i]-65, s.Y[i]-55) < 1 {
			s.heat[i] = 1
		}
	}
	source := s.source(99.5)
	source.Ramp = &errorRamp
	places := mustDraw(t, source, Options{Size: 500, Places: 5}).Places
	if len(places) != 2 || math.Hypot(places[0].X-35, places[0].Y-15) > 2 || math.Abs(places[0].Heat-math.Pi*9/100) > 0.03 {
		t.Errorf("got %+v", places)
	}
}

func TestAnyFewPointsMakeAPicture(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		s, wide, deep := &scene{}, math.Pow10(random.IntN(9)-3), float64(random.IntN(2)*1000)
		for range 1 + random.IntN(20) {
			s.add(wide*random.Float64(), deep*random.Float64(), 1e4*random.NormFloat64(), uint8(19+random.IntN(200)))
		}
		if bounds := mustDraw(t, s.source(wide), Options{Size: MinSize, Title: "é\n\x00"}).Image.Rect; bounds.Dx() > 500 || bounds.Dy() > 800 {
			t.Errorf("the picture measures %v", bounds)
		}
	}
}

func TestBadViewsAreErrors(t *testing.T) {
	for i, opts := range []Options{
		{Size: 1 << 30}, {Window: &Window{5, 5, 1, 9}}, {Window: &Window{0, 0, math.Inf(1), 1}}, {Section: &Section{1, 1, 1, 1, 1}}, {Section: &Section{0, 0, 1, 1, math.NaN()}},
	} {
		if _, err := Draw(t.Context(), newScene().source(100), opts); err == nil {
			t.Errorf("case %d was accepted", i)
		}
	}
	if _, err := Draw(t.Context(), newScene().source(100), Options{Window: &Window{500, 500, 600, 600}}); !errors.Is(err, ErrEmpty) {
		t.Errorf("a window beside the cloud gave %v", err)
	}
}
