package synth

import (
	"context"

	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
)

// Save writes the town with its true classes, in the format that the name tells and in memory that does not grow
// with the town. It replaces a file of that name.
func (t Town) Save(ctx context.Context, path string) error {
	opts := cloudio.WriteOptions{Options: atomicfile.Options{Overwrite: true}}
	return cloudio.WriteBatches(ctx, path, opts, func(emit func(*cloudio.Batch) error) error {
		for piece := range t.Pieces() {
			if err := emit(&cloudio.Batch{Points: piece.Points, Class: piece.Codes}); err != nil {
				return err
			}
		}
		return nil
	})
}
