package prepare

import "github.com/polder/polder/cloud"

const thesisFeatures = 9

// fillThesisFeatures computes x and y from the block's centre; z above the tile's lowest point; the return number,
// number of returns and intensity over 255; and coordinates that run from -1 to 1 across the tile's longer side.
// All three share that scale, so that the first graph, which is made in them, joins true neighbours.
func (b *Block) fillThesisFeatures(tile cloud.Extent) {
	scale := 2 / max(tile.Max[0]-tile.Min[0], tile.Max[1]-tile.Min[1], 1)
	for i := range b.voxels {
		p := b.points[b.voxels[i].chosen]
		at := [3]float64{float64(p.X) / 1000, float64(p.Y) / 1000, float64(p.Z) / 1000}
		f := b.Features[i*thesisFeatures:][:thesisFeatures]
		f[0], f[1], f[2] = float32(at[0]), float32(at[1]), float32(at[2]-tile.Min[2])
		f[3], f[4], f[5] = float32(p.Return())/255, float32(p.Returns())/255, float32(p.Intensity)/255
		for axis, v := range at {
			f[6+axis] = float32((v - (tile.Min[axis]+tile.Max[axis])/2) * scale)
		}
	}
}
