package sweep

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/evaluate"
)

// prepare lists the clouds, and finds before the first hour of training what would otherwise fail after it.
func (r *run) prepare(ctx context.Context) (err error) {
	for _, setting := range settings(r.FullGrid) {
		if err := r.recipeFor(setting).Validate(); err != nil {
			return err
		}
	}
	if len(r.Test) == 0 {
		r.Test = r.Val
	}
	digest := sha256.New()
	fmt.Fprintln(digest, r.Read.Units, r.Read.Columns)
	for _, paths := range []*[]string{&r.Train, &r.Val, &r.Test} {
		if *paths, err = cloudio.Expand(*paths...); err != nil {
			return err
		}
		for _, path := range *paths {
			info, err := os.Stat(path)
			if err != nil {
				return err
			}
			fmt.Fprintln(digest, filepath.Base(path), info.Size(), info.ModTime().UnixNano())
		}
		fmt.Fprintln(digest)
	}
	r.data = fmt.Sprintf("%x", digest.Sum(nil))
	return r.checkTest(ctx)
}

func (r *run) checkTest(ctx context.Context) error {
	names := map[string]string{}
	for _, path := range r.Test {
		if other, taken := names[filepath.Base(path)]; taken {
			return fmt.Errorf("the test clouds %s and %s have the same name; rename one", other, path)
		}
		names[filepath.Base(path)] = path
		pair, err := evaluate.Pair{Truth: path, Predicted: path}.Open(ctx, r.Read)
		if err != nil {
			return err
		}
		pair.Close()
		tested, _ := os.Stat(path)
		for _, train := range r.Train {
			if trained, _ := os.Stat(train); os.SameFile(tested, trained) {
				return fmt.Errorf("%s is both trained and tested on; test on another area", path)
			}
		}
	}
	return nil
}
