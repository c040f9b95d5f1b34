package dgcnn

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/prepare"
)

const (
	leastSample       = 32  // thinned points
	leastThesisSample = 100 // the thesis drops smaller blocks
	// queriesPerPoint caps the original points that a sample learns from, so that dense clouds do not outweigh others.
	queriesPerPoint = 2
)

// sample is one block of a training batch, with a label for each row that the network scores.
type sample struct {
	csrc.Batch
	labels []int32
}

// join appends another sample's blocks.
func (s *sample) join(other *sample) {
	first := int32(0)
	for _, size := range s.Sizes {
		first += size
	}
	for _, point := range other.QueryPoints {
		s.QueryPoints = append(s.QueryPoints, first+point)
	}
	s.Sizes, s.Features = append(s.Sizes, other.Sizes...), append(s.Features, other.Features...)
	s.QueryFeatures, s.QueryShares = append(s.QueryFeatures, other.QueryFeatures...), append(s.QueryShares, other.QueryShares...)
	s.labels = append(s.labels, other.labels...)
}

// cutter turns a prepared block into samples.
type cutter struct {
	*preparer
	recipe *Recipe
	buffer []prepare.Packed
	place  []int32 // of each thinned point in the sample being made, or -1
}

func (c *cutter) cut(random *rand.Rand) []*sample {
	thinned := make([]int32, c.block.Thinned())
	c.place = c.place[:0]
	for i := range thinned {
		thinned[i], c.place = int32(i), append(c.place, -1)
	}
	var parts [][]int32
	switch {
	case c.recipe.Config.Preparation.Inputs == cloud.ThesisInputs:
		if len(thinned) >= leastThesisSample {
			parts = append(parts, drawPoints(thinned, c.recipe.Points, random))
		}
	case len(thinned) >= leastSample:
		parts = c.split(parts, thinned, (len(thinned)+c.recipe.Points-1)/c.recipe.Points, 0)
	}
	var samples []*sample
	for _, part := range parts {
		if s := c.sample(part, random); slices.ContainsFunc(s.labels, func(label int32) bool { return label >= 0 }) {
			samples = append(samples, s)
		}
	}
	return samples
}

// drawPoints returns `count` random points. None comes twice unless there are too few.
func drawPoints(points []int32, count int, random *rand.Rand) []int32 {
	random.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	for distinct := len(points); len(points) < count; {
		points = append(points, points[random.IntN(distinct)])
	}
	return points[:count]
}

// split cuts points into `count` compact parts of equal size, along x and y in turn.
func (c *cutter) split(parts [][]int32, points []int32, count, axis int) [][]int32 {
	if count == 1 {
		slices.Sort(points) // neighbours in memory again
		return append(parts, points)
	}
	features := c.recipe.Config.Network.Features
	slices.SortFunc(points, func(i, j int32) int {
		return cmp.Compare(c.block.Features[int(i)*features+axis], c.block.Features[int(j)*features+axis])
	})
	middle := len(points) * (count / 2) / count
	return c.split(c.split(parts, points[:middle], count/2, 1-axis), points[middle:], count-count/2, 1-axis)
}

func (c *cutter) sample(part []int32, random *rand.Rand) *sample {
	features := c.recipe.Config.Network.Features
	s := &sample{Batch: csrc.Batch{Sizes: []int32{int32(len(part))}, Features: make([]float32, 0, len(part)*features)}}
	for _, i := range part {
		s.Features = append(s.Features, c.block.Features[int(i)*features:][:features]...)
	}
	if c.recipe.Config.hasPointHead() {
		c.addQueries(s, part, random)
		return s
	}
	for _, i := range part {
		s.labels = append(s.labels, int32(int8(c.block.ThinnedPoint(i).Label)))
	}
	return s
}

// addQueries adds a random choice of the labelled points whose thinned neighbours are all in the part.
func (c *cutter) addQueries(s *sample, part []int32, random *rand.Rand) {
	rows := 0
	for place, i := range part {
		c.place[i] = int32(place)
		rows += len(c.block.Members(i))
	}
	wanted := min(rows, queriesPerPoint*len(part))
	s.QueryFeatures = make([]float32, 0, wanted*prepare.QueryFeatures)
	for _, i := range part {
		for _, row := range c.block.Members(i) {
			chosen := random.IntN(rows) < wanted
			if rows--; !chosen {
				continue
			}
			wanted--
			label, links := c.block.Point(row).Label, c.block.Link(row)
			places := [...]int32{c.place[links.Points[0]], c.place[links.Points[1]], c.place[links.Points[2]]}
			if label != noLabel && slices.Min(places[:]) >= 0 {
				c.addQuery(&s.Batch, row, &links, places)
				s.labels = append(s.labels, int32(label))
			}
		}
	}
	for _, i := range part {
		c.place[i] = -1
	}
}
