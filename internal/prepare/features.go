package prepare

import (
	"math"
	"slices"

	"github.com/polder/polder/cloud"
)

// The layout of the local inputs. Stored models depend on it and on every constant behind it, so a change to any
// needs a new name among the Inputs.
const (
	// A point's own inputs, which thinned points and queries share.
	ownSurface   = 0
	ownColumn    = ownSurface + 12
	ownTerrain   = ownColumn + 6
	ownIntensity = ownTerrain + 2
	ownReturns   = ownIntensity + 2
	ownFeatures  = ownReturns + 3

	// A thinned point has its coordinates, its own inputs, and then these.
	thinnedOwn       = 3
	thinnedTerrain   = thinnedOwn + ownFeatures
	thinnedShape     = thinnedTerrain + 22
	thinnedIntensity = thinnedShape + 12
	thinnedReturns   = thinnedIntensity + 4
	thinnedSegments  = thinnedReturns + 4
	localFeatures    = thinnedSegments + len(segmentRules)*segmentFeatures

	// The terrain inputs that segments average.
	terrainOpened  = thinnedTerrain + 5
	terrainStepped = thinnedTerrain + 10
	terrainVoid    = thinnedTerrain + 16
	terrainSighted = thinnedTerrain + 20

	// QueryFeatures is the number of inputs of a query: its own, and how it lies to its thinned neighbours.
	QueryFeatures = ownFeatures + 7
)

// Features returns the number of inputs of a thinned point, and which of them are the three coordinates in which
// the first graph is made.
func Features(p cloud.Preparation) (count, firstCoordinate int) {
	if p.Inputs == cloud.ThesisInputs {
		return thesisFeatures, 6
	}
	return localFeatures, 0
}

// inputGroups gives the columns [from, to) of each group, among a point's own inputs and a thinned point's others.
var inputGroups = map[string]struct{ own, thinned [2]int }{
	"surface":   {[2]int{ownSurface, ownColumn}, [2]int{}},
	"terrain":   {[2]int{ownTerrain, ownIntensity}, [2]int{thinnedTerrain, thinnedShape}},
	"shape":     {[2]int{ownColumn, ownTerrain}, [2]int{thinnedShape, thinnedIntensity}},
	"intensity": {[2]int{ownIntensity, ownReturns}, [2]int{thinnedIntensity, thinnedReturns}},
	"returns":   {[2]int{ownReturns, ownFeatures}, [2]int{thinnedReturns, thinnedSegments}},
	"segments":  {[2]int{}, [2]int{thinnedSegments, localFeatures}},
}

// dropGroups zeroes the groups that the preparation goes without. thinned is nil for a query.
func (b *Block) dropGroups(own, thinned []float32) {
	for _, name := range b.preparation.Without {
		group := inputGroups[name]
		clear(own[group.own[0]:group.own[1]])
		if thinned != nil {
			clear(thinned[group.thinned[0]:group.thinned[1]])
		}
	}
}

func flag(set bool) float32 {
	if set {
		return 1
	}
	return 0
}

func (b *Block) fillOwn(f *[ownFeatures]float32, row int32) {
	p, s := b.points[row], &b.surface
	half, whole := s.halves.cell(p), s.cell(p)
	b.fillSurface((*[ownColumn]float32)(f[:]), p, half, whole)

	column := b.columnOf[row]
	first, last := b.columns[column], b.columns[column+1]-1
	f[ownColumn] = fine(s.halfTop[half] - p.Z)
	f[ownColumn+1] = coarse(s.top[whole] - p.Z)
	f[ownColumn+2] = fine(p.Z - b.points[max(row-1, first)].Z)
	f[ownColumn+3] = fine(b.points[min(row+1, last)].Z - p.Z)
	f[ownColumn+4] = float32(2*row-first-last) / float32(last-first+1)
	f[ownColumn+5] = squash(float32(last - first))

	c := b.terrain.cell(p)
	f[ownTerrain] = fine(p.Z - b.terrain.openings[1][c])
	f[ownTerrain+1] = coarse(p.Z - b.terrain.openings[3][c])

	f[ownIntensity], f[ownIntensity+1] = b.brightness.rank(p.Intensity), b.brightness.ratio(p.Intensity)

	// Files without returns say 0 of 0 or 1 of 1, and both give zeros here.
	f[ownReturns] = flag(p.Return() > 1)
	f[ownReturns+1] = flag(max(p.Return(), 1) < p.Returns())
	f[ownReturns+2] = float32(min(max(p.Returns(), 1), 5)-1) * 0.5
}

func (b *Block) fillSurface(f *[ownColumn]float32, p Packed, half, whole int) {
	s := &b.surface
	if s.halfLow[half].Z > p.Z { // low noise
		*f = [ownColumn]float32{-1, -1, -1, -1, -1, -1, -1, -1, -1, -1}
		return
	}
	f[0], f[1], f[2] = fine(p.Z-s.halfLow[half].Z), fine(p.Z-s.low[whole]), fine(p.Z-s.eroded[0][whole])
	f[3], f[4] = fine(p.Z-s.opened[0][whole]), fine(p.Z-s.opened[1][whole])
	offset, planes := p.from(s.lowPoint[whole]), &s.planes[whole]
	f[5], f[6] = squash(planes[0].above(offset)*40), squash(planes[1].above(offset)*40)

	// Ground filters judge a point by its angle to the ground beside it; these three let the network do so.
	// Masks stand in for branches, and the slopes' bits are compared as integers, which is right for those above 0.
	var steepest, rise, count, highest int32
	for dy := -1; dy <= 1; dy++ {
		for _, q := range s.halfLow[half+dy*s.halves.width-1:][:3] {
			present := (q.Z - noHeight) >> 31
			dx, dy, dz := p.X-q.X, p.Y-q.Y, (p.Z-q.Z)&present
			dx, dy = max(dx, -dx), max(dy, -dy)
			steepest = max(steepest, int32(math.Float32bits(float32(dz)/float32(max(dx, dy)+min(dx, dy)>>1+100))))
			rise, count, highest = rise+max(-400, min(400, dz)), count-present, max(highest, dz)
		}
	}
	f[7] = squash(math.Float32frombits(uint32(steepest)) * 10)
	f[8] = squash(float32(rise) / float32(count*20))
	f[9] = fine(highest)
	f[10] = squash(planes[1].roughness * 100)
	f[11] = squash(root(planes[1].slopeX*planes[1].slopeX+planes[1].slopeY*planes[1].slopeY) * 50)
}

// voxelTraits are a voxel's mean rank of intensity and share of points that their pulse went on from. contrast is its
// chosen point's intensity, and for a neighbourhood how far the others differ from that.
type voxelTraits struct{ intensity, passed, contrast float32 }

func (b *Block) fillLocalFeatures() {
	b.traits, b.faces = resize(b.traits, len(b.voxels)), resize(b.faces, len(b.voxels))
	hasReturns, pulses := false, float32(0)
	for i := range b.voxels {
		var t voxelTraits
		for _, row := range b.voxels[i].members {
			p := b.points[row]
			t.intensity += b.brightness.rank(p.Intensity)
			t.passed += flag(max(p.Return(), 1) < p.Returns())
		}
		n := float32(len(b.voxels[i].members))
		b.traits[i] = voxelTraits{t.intensity / n, t.passed / n, b.brightness.ratio(b.ThinnedPoint(int32(i)).Intensity)}
		hasReturns, pulses = hasReturns || t.passed > 0, pulses+n-t.passed
	}
	density := squash(pulses / float32(len(b.columns)-1))
	for i := range b.voxels {
		f := (*[localFeatures]float32)(b.Features[i*localFeatures:])
		copy(f[:], b.xyz[3*i:][:3])
		b.fillOwn((*[ownFeatures]float32)(f[thinnedOwn:]), b.voxels[i].chosen)
		b.fillTerrain(f[thinnedTerrain:thinnedShape], b.points[b.voxels[i].chosen])
		around := b.fillShape(f[thinnedShape:thinnedIntensity], i)
		f[thinnedIntensity], f[thinnedIntensity+1], f[thinnedIntensity+2] = b.traits[i].intensity, around.intensity, flag(b.brightness.perMedian == 0)
		f[thinnedIntensity+3], f[thinnedReturns+3] = around.contrast, density
		f[thinnedReturns], f[thinnedReturns+1], f[thinnedReturns+2] = b.traits[i].passed, around.passed, flag(!hasReturns)
		b.dropGroups(f[thinnedOwn:], f[:])
	}
	if !slices.Contains(b.preparation.Without, "segments") {
		b.fillSegments()
	}
}

func (b *Block) fillTerrain(f []float32, p Packed) {
	t := &b.terrain
	c := t.cell(p)
	o := t.outlook(c)
	for i, level := range [...]int32{
		t.erosions[1][c], t.erosions[3][c], t.erosions[5][c], t.openings[0][c], t.openings[2][c], t.openings[4][c],
		o.lowest[0], o.lowest[1], o.lowest[2], o.stepped[0], o.stepped[1], o.stepped[2], o.stepped[3], t.ceiling[c],
	} {
		f[i] = coarse(p.Z - level)
	}
	f[14], f[15], f[16], f[17] = 2*o.down, 2*o.up, 2*(1-o.near), 2*(1-o.wide)
	// Water is the lowest thing around, and level to a few centimetres.
	f[18], f[19] = fine(p.Z-t.erosions[3][c]), fine(t.ceiling[c]-t.erosions[1][c])
	f[20], f[21] = coarse(p.Z-o.sighted), 2*o.blind
}

// fillShape describes voxel i and two neighbourhoods around it. It returns the mean traits of the wider one.
func (b *Block) fillShape(f []float32, i int) voxelTraits {
	v := &b.voxels[i]
	centre := b.points[v.chosen]
	var (
		sum    moments
		around voxelTraits
		offset vector
	)
	describe := func(f []float32) shape {
		s := sum.shape()
		f[0], f[1] = 2*(1-s.normal.z), squash(s.roughness*200)
		f[2], f[3] = 2*s.width/(s.length+0.01)-1, 3*s.roughness/(s.width+0.01)
		return s
	}
	for slot, j := range b.neighbours[i*shapeNeighbours:][:shapeNeighbours] {
		offset = b.ThinnedPoint(j).from(centre)
		sum.add(&b.voxels[j].moments, offset)
		around.intensity += b.traits[j].intensity / shapeNeighbours
		around.passed += b.traits[j].passed / shapeNeighbours
		around.contrast += abs(b.traits[j].contrast-b.traits[i].contrast) * (4.0 / shapeNeighbours)
		if slot == nearNeighbours-1 {
			b.faces[i] = describe(f)
		}
	}
	describe(f[4:])
	f[8] = squash(offset.squared()) - 0.5
	f[9] = fine(b.points[v.members[len(v.members)-1]].Z - b.points[v.members[0]].Z)
	f[10], f[11] = 0, 0
	if len(v.members) > 4 {
		f[10] = squash(v.moments.shape().roughness * 200)
	}
	if c := b.surface.cell(centre); b.surface.low[c] != noHeight {
		f[11] = 2 * (1 - b.surface.planes[c][1].cover)
	}
	return around
}

// Query writes the QueryFeatures inputs of a row. It needs the local inputs.
func (b *Block) Query(features []float32, row int32, links *Links) {
	f := (*[QueryFeatures]float32)(features)
	b.fillOwn((*[ownFeatures]float32)(f[:]), row)
	b.dropGroups(f[:], nil)
	p := b.points[row]
	var rise, offPlane float32
	for i, j := range links.Points {
		offset := p.from(b.ThinnedPoint(j))
		above := offset.dot(b.faces[j].normal)
		rise, offPlane = rise+links.Shares[i]*offset.z, offPlane+links.Shares[i]*abs(above)
		if i == 0 {
			f[ownFeatures], f[ownFeatures+1], f[ownFeatures+2] = 2*root(offset.x*offset.x+offset.y*offset.y), squash(offset.z*20), squash(above*40)
		}
	}
	f[ownFeatures+3], f[ownFeatures+4] = squash(rise*20), squash(offPlane*40)
	f[ownFeatures+5] = fine(p.Z - b.points[b.voxels[b.voxelOf[row]].members[0]].Z)
	f[ownFeatures+6] = 2*links.Shares[0] - 1
}
