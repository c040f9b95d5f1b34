package feature

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/polder/polder/audit/scattering"
)

// Evidence is a set of kinds of raster.
type Evidence uint8

// The kinds of raster.
const (
	Surface Evidence = 1 << iota
	Photo
)

func (e Evidence) String() string {
	return [...]string{"no raster", "a surface model", "an orthophoto", "a surface model and an orthophoto"}[e&3]
}

type extractor func(context.Context, *Subject) ([]float32, error)

func explicit(describe func(*Subject) []float64) extractor {
	return func(_ context.Context, s *Subject) (values []float32, _ error) {
		for _, value := range describe(s) {
			values = append(values, float32(value))
		}
		return values, nil
	}
}

// Kernels is the block of the 14 graph kernels, which has no vector.
const Kernels = "KG"

// Stored models name their blocks, so a released block never changes its meaning.
var blocks = map[string]struct {
	needs   Evidence
	extract extractor
}{
	Kernels: {},
	"G":     {0, explicit(geometricBaseline)},
	"H":     {Surface, explicit(heightBaseline)},
	"I":     {Photo, explicit(imageBaseline)},
	"RMSE":  {Surface, explicit(func(s *Subject) []float64 { return []float64{s.Heights.RMSE()} })},
	"SH":    {Surface, heightScattering(scattering.Translation)},
	"SdI":   {Photo, deletionScattering(scattering.Translation)},
	"ScI":   {Photo, channelScattering(scattering.Translation)},
	"RH":    {Surface, heightScattering(scattering.RotoTranslation)},
	"RdI":   {Photo, deletionScattering(scattering.RotoTranslation)},
	"RcI":   {Photo, channelScattering(scattering.RotoTranslation)},
	"FG":    {0, explicit(shapeFit)},
	"FH":    {Surface, explicit(heightFit)},
	"FI":    {Photo, explicit(imageFit)},
	"FJ":    {Surface | Photo, explicit(jointFit)},
}

// Fit names the blocks FG, FH, FI and FJ, as far as there are rasters for them.
const Fit = "fit"

var shorthands = map[string]Set{
	"A":   {"G", "H", "I"},
	"SdA": {"G", "SH", "SdI"}, "ScA": {"G", "SH", "ScI"},
	"KSdA": {Kernels, "SH", "SdI"}, "KScA": {Kernels, "SH", "ScI"},
	Fit: {"FG", "FH", "FI", "FJ"},
}

// Set is a list of blocks of features, by name.
type Set []string

// ParseSet reads a name such as "KG+SH" or "ScA", in any case, and checks that its rasters are at hand.
func ParseSet(name string, have Evidence) (set Set, err error) {
	known := slices.Concat(slices.Sorted(maps.Keys(blocks)), slices.Sorted(maps.Keys(shorthands)))
	for word := range strings.SplitSeq(strings.ReplaceAll(name, "⊕", "+"), "+") {
		i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, strings.TrimSpace(word)) })
		switch {
		case i < 0:
			return nil, fmt.Errorf("%q is not a set of features; join any of %s with +", word, strings.Join(known, ", "))
		case known[i] == Fit:
			set = append(set, shorthands[Fit].Within(have)...)
		case shorthands[known[i]] != nil:
			set = append(set, shorthands[known[i]]...)
		default:
			set = append(set, known[i])
		}
	}
	if lacking := set.Needs() &^ have; lacking != 0 {
		return nil, fmt.Errorf("the features %s need %s", name, lacking)
	}
	slices.Sort(set)
	return slices.Compact(set), nil
}

// Needs returns the rasters that the set is made from.
func (s Set) Needs() (needs Evidence) {
	for _, name := range s {
		needs |= blocks[name].needs
	}
	return needs
}

// Within returns the blocks that can be made from the rasters at hand.
func (s Set) Within(have Evidence) Set {
	return slices.DeleteFunc(slices.Clone(s), func(name string) bool { return blocks[name].needs&^have != 0 })
}

// HasKernels reports whether the set includes the graph kernels.
func (s Set) HasKernels() bool { return slices.Contains(s, Kernels) }

// Vectors holds one building's values for each block.
type Vectors map[string][]float32

// Extract computes the set's blocks. The subject must have the rasters that they need.
func (s Set) Extract(ctx context.Context, subject *Subject) (vectors Vectors, err error) {
	vectors = Vectors{}
	for _, name := range s {
		if extract := blocks[name].extract; extract != nil {
			if vectors[name], err = extract(ctx, subject); err != nil {
				return nil, err
			}
		}
	}
	return vectors, nil
}

// Join returns the set's blocks as one vector.
func (s Set) Join(vectors Vectors) (joined []float32) {
	for _, name := range s {
		joined = append(joined, vectors[name]...)
	}
	return joined
}
