package classify

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/polder/polder/cloud"
)

// Labels is the judgement of points in memory, in their order.
type Labels struct {
	Codes         []uint8   // LAS class codes
	Probabilities []float32 // a row for each point, with a column for each of the classifier's Classes
}

// Points labels a cloud in memory. Leave known noise out of it. progress may be nil.
func (c *Classifier) Points(ctx context.Context, points *cloud.Points, progress func(done, total int64)) (Labels, error) {
	leave, err := c.enter()
	if err != nil {
		return Labels{}, err
	}
	defer leave()
	if points == nil {
		return Labels{}, errors.New("the points are nil")
	}
	if err := points.Validate(); err != nil {
		return Labels{}, err
	}
	count, classes := int64(points.Len()), len(c.classes())
	s, err := c.newStore(cmp.Or(c.opts.TempDir, os.TempDir()), count)
	if err != nil {
		return Labels{}, err
	}
	defer s.close()
	if err := storeAll(ctx, s, points); err != nil {
		return Labels{}, err
	}

	labels := Labels{make([]uint8, count), make([]float32, int(count)*classes)}
	work := &labelling{store: s, meter: (&tally{report: progress, total: count}).part(count)}
	work.accept = func(v verdicts) error {
		for i, index := range v.indices {
			labels.Codes[index] = v.codes[i]
			copy(labels.Probabilities[int(index)*classes:], v.probabilities[i*classes:][:classes])
		}
		return nil
	}
	if err := c.label(ctx, work); err != nil {
		return Labels{}, err
	}
	work.meter.finish()
	return labels, nil
}

func storeAll(ctx context.Context, s *store, points *cloud.Points) error {
	for i := range points.X {
		if i%(1<<16) == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		var p point
		if err := p.set(points, i, 0); err != nil {
			return err
		}
		s.extend(&p)
		if err := s.add(&p); err != nil {
			return err
		}
	}
	return nil
}
