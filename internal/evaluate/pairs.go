package evaluate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/polder/polder/internal/cloudio"
)

// Pair names two clouds with the same points.
type Pair struct {
	Truth     string `json:"truth"`
	Predicted string `json:"predicted"`
}

// Match pairs two files, or the tiles of two folders by their names without the format's ending. Every true tile
// needs its prediction, unless predicted is a single file. Predictions that have no truth come back as unpaired.
func Match(truth, predicted string) (pairs []Pair, unpaired []string, err error) {
	truths, err := cloudio.Expand(truth)
	if err != nil {
		return nil, nil, err
	}
	predictions, err := cloudio.Expand(predicted)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case isFile(truth) && isFile(predicted):
		return []Pair{{truths[0], predictions[0]}}, nil, nil
	case isFile(predicted):
		match, err := byStem(truths).find(predictions[0], truth)
		return []Pair{{match, predictions[0]}}, nil, err
	}
	candidates, takenBy := byStem(predictions), map[string]string{}
	for _, path := range truths {
		match, err := candidates.find(path, predicted)
		if err != nil {
			return nil, nil, err
		}
		if other, taken := takenBy[match]; taken {
			return nil, nil, fmt.Errorf("%s would pair with both %s and %s; rename one", match, other, path)
		}
		takenBy[match] = path
		pairs = append(pairs, Pair{path, match})
	}
	for _, path := range predictions {
		if takenBy[path] == "" && !isFile(truth) {
			unpaired = append(unpaired, path)
		}
	}
	return pairs, unpaired, nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func stem(path string) string {
	name := strings.ToLower(filepath.Base(path))
	return strings.TrimSuffix(strings.TrimSuffix(name, filepath.Ext(name)), ".copc")
}

type stems map[string][]string

func byStem(paths []string) stems {
	index := stems{}
	for _, path := range paths {
		index[stem(path)] = append(index[stem(path)], path)
	}
	return index
}

// find returns the one cloud in folder that is named like path. Of several, the very same name wins.
func (s stems) find(path, folder string) (string, error) {
	alike := s[stem(path)]
	var same []string
	for _, candidate := range alike {
		if filepath.Base(candidate) == filepath.Base(path) {
			same = append(same, candidate)
		}
	}
	switch {
	case len(same) == 1:
		return same[0], nil
	case len(alike) == 1:
		return alike[0], nil
	case len(alike) == 0:
		return "", fmt.Errorf("%s: no cloud of that name is in %s", path, folder)
	}
	return "", fmt.Errorf("%s could pair with %s; keep one", path, strings.Join(alike, " or "))
}
