package learn

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
)

// Folds assigns each sample to one of k folds, so that no group is split and
// each class is spread as evenly as the groups allow. A class is any number,
// such as a bit mask of labels. Groups may be nil. No fold is left empty.
func Folds(classes, groups []int, k int, seed uint64) ([]int, error) {
	lists, err := members(groups, len(classes))
	if err != nil {
		return nil, err
	}
	if k < 2 || k > len(lists) {
		return nil, fmt.Errorf("learn: cannot make %d folds of %d groups; there must be at least two folds, and a group for each", k, len(lists))
	}
	total := map[int]int{}
	inFold := map[int][]int{}
	for _, class := range classes {
		if total[class]++; total[class] == 1 {
			inFold[class] = make([]int, k)
		}
	}
	// Large groups are the hardest to place, so they go first.
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(lists), func(i, j int) { lists[i], lists[j] = lists[j], lists[i] })
	slices.SortStableFunc(lists, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })

	foldOf, sizes := make([]int, len(classes)), make([]int, k)
	for _, list := range lists {
		best, least := -1, 0.0
		for fold := range k {
			crowding := 0.0 // the share of the group's classes that this fold holds already
			for _, i := range list {
				crowding += float64(inFold[classes[i]][fold]) / float64(total[classes[i]])
			}
			if best < 0 || crowding < least || crowding == least && sizes[fold] < sizes[best] {
				best, least = fold, crowding
			}
		}
		for _, i := range list {
			foldOf[i] = best
			inFold[classes[i]][best]++
		}
		sizes[best] += len(list)
	}
	return foldOf, nil
}
