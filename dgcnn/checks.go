package dgcnn

import (
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"github.com/polder/polder/internal/prepare"
	"github.com/polder/polder/metrics"
)

func checkClasses(train, val *dataset, classes metrics.Classes) error {
	if train.labelled() == 0 {
		return errors.New("no training point has a code that maps to a class; train on classified clouds, or set --classes")
	}
	if val.labelled() == 0 {
		return errors.New("no validation point has a code that maps to a class; validate on classified clouds, or set --classes")
	}
	var missing []string
	for i, count := range train.counts {
		if count == 0 {
			missing = append(missing, fmt.Sprintf("%s (code %d)", classes[i].Name, classes[i].Code))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("no training points for class %s; add a cloud that has some, or leave it out of --classes", strings.Join(missing, ", "))
	}
	return nil
}

// checkApart refuses training and validation clouds that cover the same ground. Neighbouring tiles share the
// square metres along their border, so it looks for 2 x 2 of those that both occupy, or for a page that is the same.
func checkApart(train, val *dataset) error {
	const tolerated = 8 // such patches, for a ragged border
	trained := map[prepare.Square][]*page{}
	for _, p := range train.pages() {
		trained[p.at] = append(trained[p.at], p)
	}
	for _, s := range val.sites {
		shared := map[*site]int{}
		for _, v := range s.order {
			for _, t := range trained[v.at] {
				for y := range pageMetres - 1 {
					both := t.occupied[y] & v.occupied[y] & t.occupied[y+1] & v.occupied[y+1]
					shared[t.site] += bits.OnesCount32(both & (both >> 1))
				}
				if shared[t.site] > tolerated || t.checksum == v.checksum && t.points > 1 {
					return fmt.Errorf("the training cloud %s and the validation cloud %s overlap near (%d, %d), so the scores would "+
						"flatter the model; validate on another area, or pass --allow-overlap if they only share local coordinates",
						t.site.name, s.name, v.at.X*pageMetres+pageMetres/2, v.at.Y*pageMetres+pageMetres/2)
				}
			}
		}
	}
	return nil
}
