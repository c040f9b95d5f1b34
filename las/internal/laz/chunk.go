package laz

import (
	"slices"
	"sync"
)

// runPoints is how many points are coded between checks of the buffers. Layers take turns by the run, so it is
// also sized to keep a run and one layer's models in cache.
const runPoints = 2048

// worstCase bounds the stream bytes that n values of size bytes can take: a symbol costs two at most.
func worstCase(n, size int) int { return n * (4*size + 8) }

// workspace recycles models and buffers from chunk to chunk, since allocating them would dominate small chunks.
type workspace struct {
	models                 []*model
	coders                 []*coder
	usedModels, usedCoders int
	steps                  [runPoints]step
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newWorkspace() *workspace { return workspaces.Get().(*workspace) }

func (w *workspace) release() {
	w.usedModels, w.usedCoders = 0, 0
	workspaces.Put(w)
}

func (w *workspace) newModel(size int, encoding bool) *model {
	if w.usedModels == len(w.models) {
		w.models = append(w.models, new(model))
	}
	m := w.models[w.usedModels]
	w.usedModels++
	m.reset(size, encoding)
	return m
}

func (w *workspace) newCoder() *coder {
	if w.usedCoders == len(w.coders) {
		w.coders = append(w.coders, &coder{work: w})
	}
	w.usedCoders++
	return w.coders[w.usedCoders-1]
}

func (w *workspace) newEncoder() *coder {
	c := w.newCoder()
	c.startEncoding()
	return c
}

// chunkCodec codes the points of a chunk after the first, which is stored as it is.
type chunkCodec interface {
	codeRun(run []byte) error
}

// pointwiseCodec puts whole points, one after another, in a single stream: formats 0 to 5.
type pointwiseCodec struct {
	coder *coder
	parts []part
	last  []byte
}

type part struct {
	field
	from, to int
}

func (s *Spec) newPointwiseCodec(c *coder, first []byte) *pointwiseCodec {
	p := &pointwiseCodec{coder: c, last: slices.Clone(first)}
	offset := 0
	for _, it := range s.items {
		end := offset + int(it.size)
		p.parts = append(p.parts, part{it.newField(first[offset:end]), offset, end})
		offset = end
	}
	return p
}

func (it item) newField(first []byte) field {
	switch old := it.version == 1; {
	case it.kind == waveItem:
		return &wavePacket{}
	case it.kind == point10Item && old:
		return &point10v1{}
	case it.kind == point10Item:
		return &point10{}
	case it.kind == timeItem && old:
		return &gpsTimeV1{}
	case it.kind == timeItem:
		return newGPSTime(first, 1)
	case old:
		return &bytesV1{masked: it.kind == rgbItem, magnitudes: make([]*model, it.size)}
	case it.kind == rgbItem:
		return &rgb{}
	}
	return newExtraBytes(first)
}

func (p *pointwiseCodec) codeRun(run []byte) error {
	last := p.last
	if err := p.coder.reserve(worstCase(len(run)/len(last), len(last))); err != nil {
		return err
	}
	for point := range slices.Chunk(run, len(last)) {
		for i := range p.parts {
			part := &p.parts[i]
			part.code(p.coder, last[part.from:part.to:part.to], point[part.from:part.to:part.to], nil)
		}
		last = point
	}
	copy(p.last, last)
	return nil
}

// layeredCodec codes the layers that have a coder: formats 6 to 10.
type layeredCodec struct {
	length    int
	lead      *lead
	leadCoder *coder // nil when only other layers are encoded
	layers    []layer
	work      *workspace
}

func (s *Spec) newLayeredCodec(work *workspace, first []byte) *layeredCodec {
	return &layeredCodec{length: s.length, lead: newLead(first), layers: s.layers(), work: work}
}

func (l *layeredCodec) codeRun(run []byte) error {
	steps := l.work.steps[:len(run)/l.length]
	if l.leadCoder == nil {
		l.readSteps(run, steps)
	} else {
		if err := l.leadCoder.reserve(worstCase(len(steps), 10)); err != nil {
			return err
		}
		l.lead.codeRun(l.leadCoder, run, l.length, steps)
	}
	for i := range l.layers {
		if layer := &l.layers[i]; layer.coder != nil {
			if err := layer.coder.reserve(worstCase(len(steps), layer.size)); err != nil {
				return err
			}
			layer.codeRun(run, l.length, steps)
		}
	}
	return nil
}

// readSteps finds, without coding the first layer, as much of each step as the class and extra bytes depend on.
func (l *layeredCodec) readSteps(run []byte, steps []step) {
	for i := range steps {
		point := run[i*l.length:]
		channel := channelOf(point)
		steps[i] = step{channel: channel, returns: point[atReturns], changes: uint8(flag(channel != l.lead.current) * newChannel14)}
		l.lead.current = channel
	}
}

// A layered chunk holds its first point, the number of points, the size of each layer, and the layers.
func (l *layeredCodec) headSize() int { return l.length + 4 + 4*(1+len(l.layers)) }

// parseHead returns the offset in the chunk of each layer, the first included, and of their end.
func (l *layeredCodec) parseHead(head []byte, chunk Chunk) ([]int64, error) {
	if points := le.Uint32(head[l.length:]); int64(points) != chunk.Points {
		return nil, damagef("holds %d points where %d are expected", points, chunk.Points)
	}
	offsets := []int64{int64(l.headSize())}
	for size := range slices.Chunk(head[l.length+4:l.headSize()], 4) {
		offsets = append(offsets, offsets[len(offsets)-1]+int64(le.Uint32(size)))
	}
	if offsets[len(offsets)-1] != chunk.Size {
		return nil, Damage("is not as long as its layers")
	}
	return offsets, nil
}
