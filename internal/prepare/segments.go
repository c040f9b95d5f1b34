package prepare

const (
	segmentNeighbours = 8
	segmentTraits     = 6
	segmentFeatures   = 1 + segmentTraits
)

// Thinned points are joined into segments twice: into flat faces, and into whatever is roughly smooth. A segment
// tells each of its points about the whole roof, street or boat, which is further than the graph layers can see.
var segmentRules = [...]struct{ offPlane, roughness float32 }{{0.08, 0.07}, {0.25, 0.2}}

// segments is a disjoint-set forest over the thinned points, with sums for each root.
type segments struct {
	parent []int32
	sums   [][segmentFeatures]float32
}

func (s *segments) root(i int32) int32 {
	for s.parent[i] != i {
		s.parent[i] = s.parent[s.parent[i]]
		i = s.parent[i]
	}
	return i
}

// fillSegments gives each thinned point its segments' sizes, and their means of some inputs that it already has.
func (b *Block) fillSegments() {
	s := &b.segments
	for r, rule := range segmentRules {
		s.parent, s.sums = resize(s.parent, len(b.voxels)), filled(s.sums, len(b.voxels), [segmentFeatures]float32{})
		for i := range s.parent {
			s.parent[i] = int32(i)
		}
		for i := range s.parent {
			if b.faces[i].roughness <= rule.roughness {
				b.joinNeighbours(int32(i), rule.offPlane, rule.roughness)
			}
		}
		for i := range s.parent {
			s.parent[i] = s.root(int32(i))
			f, sums := b.Features[i*localFeatures:][:localFeatures], &s.sums[s.parent[i]]
			sums[0]++
			for trait, column := range [segmentTraits]int{terrainStepped, terrainSighted, terrainOpened, terrainVoid, thinnedReturns, thinnedOwn + ownIntensity + 1} {
				sums[1+trait] += f[column]
			}
		}
		for i, root := range s.parent {
			f, sums := b.Features[i*localFeatures+thinnedSegments+r*segmentFeatures:][:segmentFeatures], &s.sums[root]
			// Sizes are capped well below a block's, so that it matters little where its edge cuts a segment.
			f[0] = squash(min(sums[0], 400)) - 1
			for trait := 1; trait < segmentFeatures; trait++ {
				f[trait] = sums[trait] / sums[0]
			}
		}
	}
}

func (b *Block) joinNeighbours(i int32, offPlane, roughness float32) {
	s := &b.segments
	for _, j := range b.neighbours[i*shapeNeighbours:][1:segmentNeighbours] {
		offset := b.position(j).minus(b.position(i))
		if b.faces[j].roughness <= roughness && abs(offset.dot(b.faces[i].normal)) <= offPlane && abs(offset.dot(b.faces[j].normal)) <= offPlane {
			one, other := s.root(i), s.root(j)
			s.parent[max(one, other)] = min(one, other)
		}
	}
}
