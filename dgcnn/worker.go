package dgcnn

import (
	"context"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/internal/prepare"
)

// maxQueries bounds a worker's memory. A block with more points goes through the network once for each part.
const maxQueries = 1 << 18

// worker labels one block after another, and sends them to the device in batches.
type worker struct {
	*preparer
	cover prepare.Cover
	own   []prepare.Packed

	// The points that the current block has a say in: their places in the window, and its weight for each.
	asked        []int32
	askedWeights []float32
	queryOf      []int32 // by row of the block: its place among the batch's queries

	batch       csrc.Batch
	batchPoints int
	// For each point that waits for the batch: its place in the prediction, its weight, and the row of the
	// network's output that it takes.
	places, copies []int32
	weights        []float32
	finished       int     // points whose own block is wholly in the batch
	area           float64 // that they occupy

	logits, copied []float32
}

func (w *worker) work(ctx context.Context, t *task) error {
	w.reset()
	for {
		next := int(t.next.Add(1)) - 1
		if err := ctx.Err(); err != nil {
			return err
		}
		if next >= len(t.squares) {
			return w.flush(ctx, t)
		}
		if err := w.addBlock(ctx, t, t.squares[next]); err != nil {
			return err
		}
		if w.batchPoints >= t.batchPoints {
			if err := w.flush(ctx, t); err != nil {
				return err
			}
		}
	}
}

func (w *worker) reset() {
	w.batch, w.batchPoints, w.finished, w.area = emptied(w.batch), 0, 0, 0
	w.places, w.copies, w.weights = w.places[:0], w.copies[:0], w.weights[:0]
}

func (w *worker) addBlock(ctx context.Context, t *task, at prepare.Square) error {
	p := t.config.Preparation
	points, sources := t.index.Square(at)
	w.own = slices.Grow(w.own[:0], len(points))
	for i, source := range sources {
		if t.place[source] >= 0 {
			w.own = append(w.own, points[i])
		}
	}
	if len(w.own) == 0 && p.Blend == 0 {
		return nil
	}
	t.index.Gather(&w.window, at, p, t.tile)
	if w.ask(t); len(w.asked) == 0 {
		return nil
	}
	for sampling := range p.Samplings {
		if sampling > 0 {
			w.window.Resample(p, sampling)
		}
		if err := w.prepare(ctx, p); err != nil {
			return err
		}
		for from := 0; from < len(w.asked); from += maxQueries {
			to := min(from+maxQueries, len(w.asked))
			if len(w.places)+to-from > maxQueries {
				if err := w.flush(ctx, t); err != nil {
					return err
				}
			}
			w.enqueue(t, from, to)
		}
	}
	w.finished += len(w.own)
	w.area += w.cover.Area(w.own)
	return nil
}

// ask lists the wanted points in the block and in the strips where it is blended with its neighbours.
func (w *worker) ask(t *task) {
	p := t.config.Preparation
	size, blend := int32(cloud.Millimetres(p.BlockSize)), int32(cloud.Millimetres(p.Blend))
	low, high := -size/2-blend, size-size/2+blend
	w.asked, w.askedWeights = slices.Grow(w.asked[:0], len(w.window.Core)), slices.Grow(w.askedWeights[:0], len(w.window.Core))
	for i, q := range w.window.Core {
		insideX, insideY := min(q.X-low, high-1-q.X), min(q.Y-low, high-1-q.Y)
		if min(insideX, insideY) >= 0 && t.place[w.window.Sources[i]] >= 0 {
			weight := fusion.Taper(float32(insideX), float32(2*blend)) * fusion.Taper(float32(insideY), float32(2*blend))
			w.asked, w.askedWeights = append(w.asked, int32(i)), append(w.askedWeights, weight)
		}
	}
}

// enqueue adds the prepared block to the batch, with a range of the points that were asked for.
func (w *worker) enqueue(t *task, from, to int) {
	first := int32(w.batchPoints)
	w.batch.Sizes = append(w.batch.Sizes, int32(w.block.Thinned()))
	w.batch.Features = append(w.batch.Features, w.block.Features...)
	w.batchPoints += w.block.Thinned()
	w.weights = append(w.weights, w.askedWeights[from:to]...)
	w.places, w.copies = slices.Grow(w.places, to-from), slices.Grow(w.copies, to-from)
	for _, i := range w.asked[from:to] {
		w.places = append(w.places, t.place[w.window.Sources[i]])
	}
	if t.config.hasPointHead() {
		w.addQueries(w.asked[from:to], first)
		return
	}
	for _, i := range w.asked[from:to] {
		w.copies = append(w.copies, first+w.block.Link(w.block.Row(int(i))).Points[0])
	}
}

// addQueries adds one query for each set of twins. They go in the order of the rows, in which neighbours follow
// each other. first is where the block's thinned points start in the batch.
func (w *worker) addQueries(asked []int32, first int32) {
	twins := w.block.Twins()
	w.queryOf = slices.Grow(w.queryOf[:0], len(twins))[:len(twins)]
	clear(w.queryOf)
	const needed = 1
	count := int32(0)
	for _, i := range asked {
		mark := &w.queryOf[twins[w.block.Row(int(i))]]
		count, *mark = count+needed-*mark, needed
	}
	w.batch.QueryFeatures = slices.Grow(w.batch.QueryFeatures, int(count)*prepare.QueryFeatures)
	for row, mark := range w.queryOf {
		if mark == needed {
			w.queryOf[row] = int32(w.queries())
			links := w.block.Link(int32(row))
			w.addQuery(&w.batch, int32(row), &links, [...]int32{first + links.Points[0], first + links.Points[1], first + links.Points[2]})
		}
	}
	for _, i := range asked {
		w.copies = append(w.copies, w.queryOf[twins[w.block.Row(int(i))]])
	}
}

func (w *worker) queries() int { return len(w.batch.QueryPoints) / prepare.QueryNeighbours }

// flush runs the batch and hands its results to the task.
func (w *worker) flush(ctx context.Context, t *task) error {
	if w.batchPoints == 0 {
		return nil
	}
	defer w.reset()
	classes, rows := len(t.config.Classes), w.batchPoints
	if t.config.hasPointHead() {
		rows = w.queries()
	}
	w.logits = slices.Grow(w.logits[:0], rows*classes)[:rows*classes]
	session := <-t.sessions
	err := session.Predict(ctx, t.network, w.batch, w.logits)
	t.sessions <- session
	if err != nil {
		return err
	}
	if err := fusion.Softmax(w.logits, classes); err != nil {
		return err
	}
	w.copied = slices.Grow(w.copied[:0], len(w.copies)*classes)[:len(w.copies)*classes]
	for i, row := range w.copies {
		for class, p := range w.logits[int(row)*classes:][:classes] {
			w.copied[i*classes+class] = p
		}
	}
	t.results.Lock()
	defer t.results.Unlock()
	t.area += w.area
	if t.progress != nil && w.finished > 0 {
		t.progress(w.finished)
	}
	return t.blend.Add(w.places, w.copied, w.weights)
}

// WorkerBytes estimates the memory that each of a Predictor's threads holds for a cloud of the given density, in
// points per square metre.
func (m *Model) WorkerBytes(density float64) int64 {
	p := m.Config.Preparation
	side := p.BlockSize + 2*p.Margin
	points := density * side * side
	thinned := min(points, 5*side*side/(p.Spacing*p.Spacing)) // as in a dense wood
	const rasters, perPoint, perThinned, perQuery = 4 << 20, 120, 3500, 280
	return rasters + int64(points*perPoint+thinned*perThinned+min(points, maxQueries)*perQuery)
}
