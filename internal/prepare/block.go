// Package prepare makes the network's inputs: an Index cuts a cloud into windows, and a Block thins one window and
// computes its features. Both work in whole millimetres from the window's centre and ignore the order of the points,
// so that a result depends neither on where a scene lies nor on how its file is sorted.
package prepare

import (
	"math"
	"slices"

	"github.com/polder/polder/cloud"
)

// Search finds the k nearest neighbours of each of a set of 3-D points, the point itself first. With fewer than k
// points, it fills the spare slots with the point itself.
type Search func(xyz []float32, k int, index []int32) error

// QueryNeighbours is the number of thinned points that an original point takes its result from.
const QueryNeighbours = 3

const (
	shapeNeighbours = 16
	nearNeighbours  = 6
	linkCandidates  = 10
)

// Block turns a window into the network's inputs. Its zero value is ready for use, and it reuses its memory from
// one window to the next.
//
// The network sees one thinned point for each voxel. The window's own points are queries, named by their row: their
// place in an order that depends only on what they hold. Exact duplicates share a row.
type Block struct {
	// Features has a row of inputs for each thinned point.
	Features []float32

	preparation cloud.Preparation
	points      []Packed
	rowOf       []int32 // by position in the window
	columns     []int32 // column c has the rows [columns[c], columns[c+1])
	columnOf    []int32
	voxels      []voxel
	voxelOf     []int32
	xyz         []float32 // of the thinned points
	neighbours  []int32
	faces       []shape // of each thinned point with its nearest neighbours
	segments    segments
	terrain     terrain
	surface     surface
	brightness  brightness

	ends, members []int32
	entries       []sortEntry
	traits        []voxelTraits
	twins         []int32
	groups        [4]twinGroup
}

// Prepare thins a window, which has at least one point in its core, and computes Features.
func (b *Block) Prepare(p cloud.Preparation, w *Window, search Search) error {
	b.preparation = p
	b.thin(w.Core)
	origin := Packed{Z: b.typicalHeight()}
	b.xyz = b.xyz[:0]
	for i := range b.voxels {
		v := b.points[b.voxels[i].chosen].from(origin)
		b.xyz = append(b.xyz, v.x, v.y, v.z)
	}
	b.neighbours = resize(b.neighbours, len(b.voxels)*shapeNeighbours)
	if err := search(b.xyz, shapeNeighbours, b.neighbours); err != nil {
		return err
	}
	count, _ := Features(p)
	b.Features = resize(b.Features, len(b.voxels)*count)
	if p.Inputs == cloud.ThesisInputs {
		b.fillThesisFeatures(w.Tile)
		return nil
	}
	b.terrain.build(b.points, w.Around)
	b.surface.build(b.points, &b.terrain)
	b.brightness.build(&b.terrain)
	b.fillLocalFeatures()
	return nil
}

// typicalHeight is a height near the ground, from which float32 coordinates keep their millimetres.
func (b *Block) typicalHeight() int32 {
	var sample [15]int32
	for i := range sample {
		sample[i] = b.points[b.columns[i*(len(b.columns)-1)/len(sample)]].Z
	}
	slices.Sort(sample[:])
	return sample[len(sample)/2]
}

func (b *Block) position(i int32) vector {
	xyz := b.xyz[3*i:][:3]
	return vector{xyz[0], xyz[1], xyz[2]}
}

// Thinned returns the number of thinned points.
func (b *Block) Thinned() int { return len(b.voxels) }

// ThinnedPoint returns the original point that stands for voxel i.
func (b *Block) ThinnedPoint(i int32) Packed { return b.points[b.voxels[i].chosen] }

// Members returns the rows in voxel i.
func (b *Block) Members(i int32) []int32 { return b.voxels[i].members }

// Rows returns the number of rows.
func (b *Block) Rows() int { return len(b.points) }

// Row returns the row of the window's Core[i].
func (b *Block) Row(i int) int32 { return b.rowOf[i] }

// Point returns the point in a row.
func (b *Block) Point(row int32) Packed { return b.points[row] }

// Links are the thinned points nearest to a query, nearest first, and their shares in its result.
type Links struct {
	Points [QueryNeighbours]int32
	Shares [QueryNeighbours]float32
}

// Link looks for a row's nearest thinned points among the neighbours of its own voxel.
func (b *Block) Link(row int32) Links {
	own := b.voxelOf[row]
	at := b.position(own).minus(b.ThinnedPoint(own).from(b.points[row]))
	// A squared distance above its candidate's slot sorts as one integer, without branches.
	const slotMask = 15
	first, second, third := ^uint32(0), ^uint32(0), ^uint32(0)
	candidates := b.neighbours[int(own)*shapeNeighbours:][:linkCandidates]
	for slot, j := range candidates {
		key := math.Float32bits(b.position(j).minus(at).squared())&^slotMask | uint32(slot)
		first, second, third = min(first, key), min(second, max(first, key)), min(third, max(second, key))
	}
	var links Links
	total := float32(0)
	for i, key := range [QueryNeighbours]uint32{first, second, third} {
		links.Points[i] = candidates[key&slotMask]
		links.Shares[i] = 1 / (math.Float32frombits(key&^slotMask) + 0.05)
		total += links.Shares[i]
	}
	total = 1 / total
	for i := range links.Shares {
		links.Shares[i] *= total
	}
	return links
}
