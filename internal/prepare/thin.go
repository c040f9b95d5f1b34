package prepare

import (
	"cmp"
	"slices"

	"github.com/polder/polder/cloud"
)

// voxel is a group of points that the network sees as one.
type voxel struct {
	members []int32 // rows of Block.points, from low to high
	chosen  int32   // the member nearest to their mean
	moments moments // in metres from the chosen member
}

// sortEntry orders the points of a column by height, then by all else that they hold.
type sortEntry struct {
	place uint64 // z, then x and y within the column
	rest  uint64 // intensity, returns, then the position in the window
}

func (a sortEntry) compare(b sortEntry) int {
	if a.place != b.place {
		return cmp.Compare(a.place, b.place)
	}
	return cmp.Compare(a.rest, b.rest)
}

// sortPoints fills b.points with the distinct points by column and height, which no longer shows the file's order.
func (b *Block) sortPoints(core []Packed, columnSize int32) {
	g := gridAround(columnSize, core)
	b.ends = filled(b.ends, g.cells(), 0)
	b.rowOf = resize(b.rowOf, len(core))
	for i, p := range core {
		c := g.cell(p)
		b.rowOf[i] = int32(c)
		b.ends[c]++
	}
	total := int32(0)
	for c, count := range b.ends {
		b.ends[c] = total
		total += count
	}
	b.entries = resize(b.entries, len(core))
	for i, p := range core {
		c := b.rowOf[i]
		b.entries[b.ends[c]] = sortEntry{
			uint64(p.Z+noHeight)<<32 | uint64(uint16(p.X))<<16 | uint64(uint16(p.Y)),
			uint64(p.Intensity)<<40 | uint64(p.Echo)<<32 | uint64(i),
		}
		b.ends[c]++
	}
	b.points, b.columns, b.columnOf = resize(b.points, len(core))[:0], append(b.columns[:0], 0), resize(b.columnOf, len(core))[:0]
	start := int32(0)
	for _, end := range b.ends {
		column := b.entries[start:end]
		if start = end; len(column) == 0 {
			continue
		}
		sortColumn(column)
		for i, e := range column {
			if i == 0 || e.place != column[i-1].place || e.rest>>32 != column[i-1].rest>>32 {
				b.points, b.columnOf = append(b.points, core[uint32(e.rest)]), append(b.columnOf, int32(len(b.columns)-1))
			}
			b.rowOf[uint32(e.rest)] = int32(len(b.points) - 1)
		}
		b.columns = append(b.columns, int32(len(b.points)))
	}
}

// sortColumn sorts by insertion where that beats the library's calls through a function value.
func sortColumn(column []sortEntry) {
	if len(column) > 128 {
		slices.SortFunc(column, sortEntry.compare)
		return
	}
	for i, e := range column {
		for ; i > 0 && (e.place < column[i-1].place || e.place == column[i-1].place && e.rest < column[i-1].rest); i-- {
			column[i] = column[i-1]
		}
		column[i] = e
	}
}

// thin groups the points into voxels. Each voxel of a column starts at its lowest point, not at a multiple of the
// spacing, so that the datum does not matter and no boundary cuts through level ground.
func (b *Block) thin(core []Packed) {
	size, halvings := int32(cloud.Millimetres(b.preparation.Spacing)), 0
	if b.preparation.Thinning == cloud.OctreeThinning {
		size, halvings = 2*size, 2
	}
	b.sortPoints(core, size)
	b.members, b.voxelOf = resize(b.members, len(b.points)), resize(b.voxelOf, len(b.points))
	for i := range b.members {
		b.members[i] = int32(i)
	}
	b.voxels = b.voxels[:0]
	for c, end := range b.columns[1:] {
		for from := b.columns[c]; from < end; {
			to := from + 1
			for to < end && b.points[to].Z-b.points[from].Z < size {
				to++
			}
			b.addVoxel(b.members[from:to], size, halvings)
			from = to
		}
	}
}

// An octree cube stays whole when its points lie this close to a plane, in metres.
const flatEnough = 0.04

func (b *Block) addVoxel(members []int32, size int32, halvings int) {
	v := b.summarise(members)
	if halvings == 0 || len(members) < 4 || v.moments.shape().roughness < flatEnough {
		for _, row := range members {
			b.voxelOf[row] = int32(len(b.voxels))
		}
		b.voxels = append(b.voxels, v)
		return
	}
	half, bottom := size/2, b.points[members[0]].Z
	octant := func(row int32) int32 {
		p := b.points[row]
		return floorDiv(p.X, half)&1 | floorDiv(p.Y, half)&1<<1 | (p.Z-bottom)/half<<2
	}
	slices.SortStableFunc(members, func(i, j int32) int { return cmp.Compare(octant(i), octant(j)) })
	for len(members) > 0 {
		n := 1
		for n < len(members) && octant(members[n]) == octant(members[0]) {
			n++
		}
		b.addVoxel(members[:n], half, halvings-1)
		members = members[n:]
	}
}

func (b *Block) summarise(members []int32) voxel {
	v := voxel{members: members, chosen: members[0]}
	if len(members) == 1 {
		v.moments.weight = 1
		return v
	}
	first := b.points[members[0]]
	var m moments
	for _, row := range members {
		m.addPoint(b.points[row].from(first))
	}
	m.normalise()
	nearest := float32(1e30)
	for _, row := range members {
		if d := b.points[row].from(first).minus(m.sum).squared(); d < nearest {
			nearest, v.chosen = d, row
		}
	}
	v.moments.add(&m, first.from(b.points[v.chosen]))
	return v
}
