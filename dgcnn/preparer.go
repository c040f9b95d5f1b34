package dgcnn

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/prepare"
)

// closers is what has to be closed, in the order it was opened.
type closers []io.Closer

func (c *closers) add(closer io.Closer) { *c = append(*c, closer) }

func (c *closers) close() (err error) {
	for _, closer := range slices.Backward(*c) {
		err = errors.Join(err, closer.Close())
	}
	*c = nil
	return err
}

// preparer is one goroutine's memory for turning windows into inputs. That work is always the processor's.
type preparer struct {
	window prepare.Window
	block  prepare.Block
	search *csrc.Session
}

func newPreparers(count int, resources *closers) ([]*preparer, error) {
	cpu, err := csrc.OpenCPU()
	if err != nil {
		return nil, err
	}
	resources.add(cpu)
	preparers := make([]*preparer, count)
	for i := range preparers {
		session, err := cpu.NewSession(1)
		if err != nil {
			return nil, err
		}
		resources.add(session)
		preparers[i] = &preparer{search: session}
	}
	return preparers, nil
}

func (p *preparer) prepare(ctx context.Context, preparation cloud.Preparation) error {
	return p.block.Prepare(preparation, &p.window, func(xyz []float32, k int, index []int32) error {
		return p.search.Neighbours(ctx, xyz, 3, []int32{int32(len(xyz) / 3)}, k, index, nil, nil)
	})
}

// addQuery appends a row of the block to a batch. links name the block's thinned points, and batchRows the same
// points in the batch.
func (p *preparer) addQuery(batch *csrc.Batch, row int32, links *prepare.Links, batchRows [prepare.QueryNeighbours]int32) {
	end := len(batch.QueryFeatures)
	batch.QueryFeatures = slices.Grow(batch.QueryFeatures, prepare.QueryFeatures)[:end+prepare.QueryFeatures]
	p.block.Query(batch.QueryFeatures[end:], row, links)
	batch.QueryPoints = append(batch.QueryPoints, batchRows[0], batchRows[1], batchRows[2])
	batch.QueryShares = append(batch.QueryShares, links.Shares[0], links.Shares[1], links.Shares[2])
}

// emptied returns a batch without blocks that reuses b's memory.
func emptied(b csrc.Batch) csrc.Batch {
	return csrc.Batch{
		Sizes: b.Sizes[:0], Features: b.Features[:0],
		QueryFeatures: b.QueryFeatures[:0], QueryPoints: b.QueryPoints[:0], QueryShares: b.QueryShares[:0],
	}
}
