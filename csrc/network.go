package csrc

// #include "polder.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

// Network is trained weights on a device, with batch norm folded in. Any of the device's sessions may use it.
type Network struct {
	device       *Device
	architecture Architecture
	bytes        int64

	mu     sync.RWMutex
	native *C.polder_network
}

// NewNetwork copies a state to the device.
func (d *Device) NewNetwork(a Architecture, state State) (*Network, error) {
	if err := a.checkState(state); err != nil {
		return nil, err
	}
	n, shape := &Network{device: d, architecture: a}, a.native()
	if err := call(func(status *C.polder_status) { n.bytes = int64(C.polder_network_bytes(status, shape)) }); err != nil {
		return nil, err
	}
	if err := d.insist(func() error {
		return d.take(n.bytes, func(status *C.polder_status) {
			n.native = C.polder_new_network(status, d.native, shape, cFloats(state.Parameters), cFloats(state.Statistics))
			if n.native != nil {
				d.networks[n] = struct{}{}
			}
		})
	}); err != nil {
		return nil, fmt.Errorf("cannot load the model: %w", err)
	}
	return n, nil
}

// Close waits for predictions in progress, then frees the weights.
func (n *Network) Close() error {
	n.device.turn.RLock()
	defer n.device.turn.RUnlock()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.free()
	return nil
}

func (n *Network) free() {
	if n.native == nil {
		return
	}
	C.polder_close_network(n.native)
	n.native = nil
	n.device.mu.Lock()
	defer n.device.mu.Unlock()
	n.device.held -= n.bytes
	delete(n.device.networks, n)
}

// Predict writes Architecture.Classes logits for each point, or for each query if the network has a point head.
//
// A batch that does not fit the device's memory runs in parts, with the same results. Only a single block that does
// not fit is refused.
func (s *Session) Predict(ctx context.Context, network *Network, batch Batch, logits []float32) error {
	if network == nil || network.device != s.device {
		return errors.New("the network is not on this session's device")
	}
	rows, err := batch.check(network.architecture)
	if err = firstError(err, checkLength("logits", logits, rows*network.architecture.Classes)); err != nil {
		return err
	}
	if err := s.predict(ctx, network, batch, logits); err != nil {
		return err
	}
	if firstNonFinite(logits) >= 0 {
		return errors.New("the network's output is not finite: its inputs or weights are far too large")
	}
	return nil
}

func (s *Session) predict(ctx context.Context, network *Network, batch Batch, logits []float32) error {
	if len(logits) == 0 {
		return nil
	}
	a := network.architecture
	work := s.locked(func() error {
		network.mu.RLock()
		defer network.mu.RUnlock()
		if network.native == nil {
			return fmt.Errorf("the network was %w", ErrClosed)
		}
		return s.perform(ctx, func(status *C.polder_status, session *C.polder_session, dry C.int32_t) C.int64_t {
			return C.polder_predict(status, session, dry, network.native, batch.native(a), cFloats(logits))
		})
	})
	if len(batch.Sizes) == 1 || batch.Graphs != nil {
		return explainShortage(s.device.insist(work), batch.Sizes[0])
	}
	if err := s.device.whileOpen(work); !errors.Is(err, ErrOutOfMemory) {
		return err
	}
	head, tail, rows := batch.halves(a)
	if err := s.predict(ctx, network, head, logits[:rows*a.Classes]); err != nil {
		return err
	}
	return s.predict(ctx, network, tail, logits[rows*a.Classes:])
}

func explainShortage(err error, points int32) error {
	if errors.Is(err, ErrOutOfMemory) {
		return fmt.Errorf("a block of %d points does not fit: %w", points, err)
	}
	return err
}

func (a Architecture) native() *C.polder_architecture {
	shape := &C.polder_architecture{
		features: C.int32_t(a.Features), graph_first: C.int32_t(a.GraphFirst), graph_dims: C.int32_t(a.GraphDims),
		static_graphs: C.int32_t(a.StaticGraphs), k: C.int32_t(a.K), edge_convs: C.int32_t(len(a.EdgeConvs)),
		embedding_layers: cBool(a.Embedding > 0), head_layers: C.int32_t(len(a.Head)),
		point_layers: C.int32_t(len(a.PointHead)), query_features: C.int32_t(a.QueryFeatures),
		query_neighbours: C.int32_t(a.QueryNeighbours), dropout: C.float(a.Dropout),
	}
	for e, widths := range a.EdgeConvs {
		shape.edge_depths[e] = C.int32_t(len(widths))
	}
	layers, _, _ := a.layers()
	for i, l := range layers {
		shape.layers[i] = C.polder_layer{
			C.int32_t(l.inputs), C.int32_t(l.outputs), C.int32_t(l.parameters), C.int32_t(l.statistics),
		}
	}
	return shape
}

func (b Batch) native(a Architecture) C.polder_batch {
	return C.polder_batch{
		blocks: C.int32_t(len(b.Sizes)), queries: C.int32_t(b.queries(a)), sizes: cInts(b.Sizes),
		graphs: cInts(b.Graphs), query_points: cInts(b.QueryPoints), features: cFloats(b.Features),
		query_features: cFloats(b.QueryFeatures), query_shares: cFloats(b.QueryShares),
	}
}
