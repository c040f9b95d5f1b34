//go:build peers

package scattering

import (
	"fmt"
	"testing"

	"github.com/polder/polder/audit/internal/peer"
)

func TestPeerKymatio(t *testing.T) {
	sizes := [][2]int{{9, 12}, {32, 32}, {45, 23}, {17, 121}}
	var images []peer.Arguments
	for _, size := range sizes {
		images = append(images, peer.Arguments{"pixels": noise(size[0]*size[1], 3), "width": size[0]})
	}
	arguments := peer.Arguments{"images": images, "backends": []string{"numpy"}, "batches": []int{1}}
	results := must(peer.Call[[]struct{ Maps [][]float64 }](t.Context(), "../..", "scattering", arguments)).Value
	for i, size := range sizes {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			requireMaps(t, mapsOf(t, noise(size[0]*size[1], 3), size[0], size[1], Translation), results[i].Maps)
		})
	}
}
