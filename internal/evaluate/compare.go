package evaluate

import (
	"context"
	"fmt"
	"math"

	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/lockstep"
)

// Comparison is an open pair of clouds.
type Comparison struct {
	Truth, Predicted *cloudio.File
}

// Open opens both clouds, and refuses them unless both have classes.
func (p Pair) Open(ctx context.Context, opts cloudio.Options) (*Comparison, error) {
	truth, err := openLabelled(ctx, p.Truth, opts)
	if err != nil {
		return nil, err
	}
	predicted, err := openLabelled(ctx, p.Predicted, opts)
	if err != nil {
		truth.Close()
		return nil, err
	}
	return &Comparison{truth, predicted}, nil
}

func openLabelled(ctx context.Context, path string, opts cloudio.Options) (*cloudio.File, error) {
	file, err := cloudio.Open(ctx, path, opts)
	if err == nil && !file.HasClass {
		file.Close()
		return nil, fmt.Errorf("%s: it has no class column; name one in its header or with --columns", path)
	}
	return file, err
}

// Close releases both files.
func (c *Comparison) Close() {
	c.Truth.Close()
	c.Predicted.Close()
}

// Scan calls visit with each run of the truth and the predicted codes of its points. It fails at the first point
// that is not in the same place in both clouds.
func (c *Comparison) Scan(ctx context.Context, visit func(truth *cloudio.Batch, predicted []uint8) error) error {
	reader, err := lockstep.New(ctx, []*cloudio.File{c.Truth, c.Predicted})
	if err != nil {
		return err
	}
	defer reader.Close()
	for left := c.Truth.Count; left > 0; {
		runs, err := reader.Next(math.MaxInt)
		if err != nil {
			return err
		}
		if err := visit(runs[0], runs[1].Class); err != nil {
			return err
		}
		left -= int64(runs[0].Len())
	}
	return nil
}
