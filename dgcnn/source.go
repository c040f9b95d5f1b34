package dgcnn

import (
	"context"
	"fmt"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/cloudio"
)

// Source is a cloud with true classes, to train or validate on.
type Source struct {
	// Path names a cloud file, or a folder or glob pattern of them. With Points it is only a name for messages.
	Path string
	// Units and Columns override what a file states, as the flags of the same names do.
	Units, Columns string
	// Points and their LAS codes take the place of a file.
	Points *cloud.Points
	Codes  []uint8
	// Weight multiplies how often training draws from the cloud. 0 means 1.
	Weight float64
}

// Files returns a source for each file, folder or glob pattern.
func Files(paths ...string) []Source {
	sources := make([]Source, len(paths))
	for i, path := range paths {
		sources[i].Path = path
	}
	return sources
}

// expand returns one source for each cloud.
func expand(sources []Source) ([]Source, error) {
	var clouds []Source
	for i, s := range sources {
		if usable := s.Weight >= 0 && s.Weight <= 1e6; !usable {
			return nil, fmt.Errorf("%s: the weight is %g; it must be from 0 to a million", s.Path, s.Weight)
		}
		if s.Weight == 0 {
			s.Weight = 1
		}
		if s.Points != nil {
			if s.Path == "" {
				s.Path = fmt.Sprintf("cloud %d", i+1)
			}
			clouds = append(clouds, s)
			continue
		}
		paths, err := cloudio.Expand(s.Path)
		if err != nil {
			return nil, err
		}
		for _, s.Path = range paths {
			clouds = append(clouds, s)
		}
	}
	return clouds, nil
}

// scan calls visit with the cloud's points, a batch at a time.
func (s Source) scan(ctx context.Context, threads int, visit func(*cloudio.Batch) error) error {
	if s.Points != nil {
		return s.scanMemory(visit)
	}
	file, err := cloudio.Open(ctx, s.Path, cloudio.Options{Units: s.Units, Columns: s.Columns, Threads: threads})
	if err != nil {
		return err
	}
	defer file.Close()
	if !file.HasClass {
		return fmt.Errorf("%s: it has no column of classes to learn from; name one in its header or with --columns", s.Path)
	}
	return file.Scan(ctx, func(b *cloudio.Batch) error {
		if err := b.Validate(); err != nil {
			return fmt.Errorf("%s: %w", s.Path, err)
		}
		return visit(b)
	})
}

func (s Source) scanMemory(visit func(*cloudio.Batch) error) error {
	p := s.Points
	if err := p.Validate(); err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	if len(s.Codes) != p.Len() {
		return fmt.Errorf("%s: it has %d codes for %d points", s.Path, len(s.Codes), p.Len())
	}
	for from := 0; from < p.Len(); from += memoryBatch {
		points := cloud.Points{
			X: batchOf(p.X, from), Y: batchOf(p.Y, from), Z: batchOf(p.Z, from),
			Intensity: batchOf(p.Intensity, from), Return: batchOf(p.Return, from), Returns: batchOf(p.Returns, from),
		}
		if err := visit(&cloudio.Batch{Points: points, Class: batchOf(s.Codes, from)}); err != nil {
			return err
		}
	}
	return nil
}

// Points in memory are taken in batches too, so that no second copy of them is made and a cancel is soon seen.
const memoryBatch = 1 << 14

// batchOf is empty for an attribute that the cloud lacks.
func batchOf[T any](values []T, from int) []T {
	return values[min(from, len(values)):min(from+memoryBatch, len(values))]
}
