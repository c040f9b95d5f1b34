package classify

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/metrics"
)

func TestLabelsAreThoseOfOnePredictionWhateverTheCapAndOrder(t *testing.T) {
	scan := town(80, 2)
	for name, change := range map[string]func(*dgcnn.Config){
		"plain blocks":   func(*dgcnn.Config) {},
		"blended blocks": func(c *dgcnn.Config) { c.Preparation.Blend = 1.5 },
		"odd blocks":     func(c *dgcnn.Config) { c.Preparation.BlockSize = 22.5 },
		"thesis inputs":  thesisInputs,
	} {
		t.Run(name, func(t *testing.T) {
			model := smallModel(1, change)
			predictor := must(model.NewPredictor(cpus(t, 1)[0], dgcnn.PredictorOptions{}))
			defer predictor.Close()
			whole := must(predictor.Predict(t.Context(), dgcnn.Region{Points: &scan.Points}, nil))
			want := Labels{Probabilities: whole.Probabilities}
			for _, label := range must(fusion.Labels(whole.Probabilities, 4)) {
				want.Codes = append(want.Codes, metrics.AHN()[label].Code)
			}
			for seed, regionPoints := range []int64{1, 7000, 1 << 30} {
				c := newClassifier(t, Options{Models: []*dgcnn.Model{model}, Devices: cpus(t, 1+seed)}).squeeze(regionPoints)
				order := rand.New(rand.NewPCG(uint64(seed), 0)).Perm(scan.Len())
				got := labelFile(t, c, save(t, tempFile(t, "in.las"), pick(scan, order)), FileOptions{Probabilities: true})
				if !got.equal(want.pick(order)) {
					t.Errorf("regions of %d points change the result", regionPoints)
				}
			}
		})
	}
}

func thesisInputs(c *dgcnn.Config) {
	*c = dgcnn.ThesisRecipe().Config
	c.Preparation.BlockSize = 20
	c.Network.K, c.Network.EdgeConvs, c.Network.Embedding, c.Network.Head = 8, [][]int{{16}}, 16, []int{16}
}

func TestModelsOfTwoScalesFuse(t *testing.T) {
	scan := town(70, 1.5)
	models := []*dgcnn.Model{smallModel(1), smallModel(2, func(c *dgcnn.Config) { c.Preparation.BlockSize = 30 })}
	input := save(t, tempFile(t, "in.laz"), scan)
	var members []fusion.Member
	var files []string
	for _, model := range models {
		result := must(newClassifier(t, Options{Models: []*dgcnn.Model{model}}).File(t.Context(), input, tempFile(t, "one.laz"), FileOptions{Probabilities: true}))
		members, files = append(members, fusion.Member{Probabilities: load(t, result.Output).Probabilities}), append(files, result.Output)
	}
	for _, rule := range fusion.Rules() {
		got := labelPoints(t, newClassifier(t, Options{Models: models, Fusion: rule}).squeeze(5000), scan)
		if !got.equal(Labels{got.Codes, must(fusion.Fuse(rule, 4, members...))}) {
			t.Errorf("%s: the probabilities are not the fusion of each model's", rule)
		}
		fused := tempFile(t, "fused.laz")
		if counts := must(Fuse(t.Context(), files, fused, FuseOptions{Rule: rule})); counts.Points != int64(scan.Len()) || !load(t, fused).equal(got) {
			t.Errorf("%s: fusing the files differs from fusing the models", rule)
		}
	}
}

func TestCallsAtOnceAgree(t *testing.T) {
	c, scan := small(t).squeeze(3000), town(50, 1.5)
	want := labelPoints(t, c, scan)
	var calls sync.WaitGroup
	for range 6 {
		calls.Go(func() {
			if got, err := c.Points(t.Context(), &scan.Points, nil); err != nil || !got.equal(want) {
				t.Errorf("a concurrent call differs (%v)", err)
			}
		})
	}
	calls.Wait()
}

func TestBadArgumentsAreErrors(t *testing.T) {
	twoClasses := smallModel(1, func(c *dgcnn.Config) { c.SetClasses(must(metrics.ParseClasses("ground=2; rest=1"))) })
	for want, opts := range map[string]Options{
		"is nil":         {Models: []*dgcnn.Model{nil}},
		"model 1":        {Models: []*dgcnn.Model{{}}},
		"same classes":   {Models: []*dgcnn.Model{smallModel(1), twoClasses}},
		"fusion rule":    {Fusion: "vote"},
		"no such folder": {TempDir: tempFile(t, "missing")},
		"too little":     {MaxMemory: 1 << 20},
		"samplings is 9": {Samplings: 9},
	} {
		if _, err := New(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	c, one := small(t), []float64{1}
	for _, points := range []*cloud.Points{nil, {X: one}, {X: one, Y: one, Z: []float64{math.NaN()}}, {X: []float64{1e13}, Y: one, Z: one}} {
		if _, err := c.Points(t.Context(), points, nil); err == nil {
			t.Errorf("%v was accepted", points)
		}
	}
	check(t, errors.Join(c.Close(), c.Close()))
	if _, err := c.Points(t.Context(), &cloud.Points{}, nil); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close, got %v", err)
	}
}

func TestWhatCannotFitIsRefused(t *testing.T) {
	scan := town(60, 2)
	dense, scattered := small(t), small(t)
	dense.squeeze(1).budget.maxRegion = 100 * dense.budget.pointBytes
	scattered.budget.maxCells = 4
	for want, c := range map[string]*Classifier{"set --max-memory to": dense, "scattered": scattered} {
		if _, err := c.Points(t.Context(), &scan.Points, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDenserCloudsGetFewerThreadsAndTheSameLabels(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	c, sparse, dense := small(t), town(20, 1), town(12, 150)
	want := labelPoints(t, c, dense)
	c.budget.workerPool = 16 * c.budget.workerBytes(2)
	if got := labelPoints(t, c, dense); !got.equal(want) || c.crew.workers > 12 {
		t.Errorf("the dense cloud had %d threads, or other labels", c.crew.workers)
	}
	if labelPoints(t, c, sparse); c.crew.workers != 16 {
		t.Errorf("after it, a sparse cloud had %d threads", c.crew.workers)
	}
}

func TestCancellingLeavesNothing(t *testing.T) {
	folder := t.TempDir()
	c := newClassifier(t, Options{Models: []*dgcnn.Model{smallModel(1)}, TempDir: folder}).squeeze(3000)
	input := save(t, tempFile(t, "in.laz"), town(60, 2))
	for _, share := range []float64{0, 0.5, 0.99} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := c.File(ctx, input, folder+"/out.laz", FileOptions{Progress: func(done, total int64) {
			if float64(done) > share*float64(total) {
				cancel()
			}
		}})
		if left := must(os.ReadDir(folder)); !errors.Is(err, context.Canceled) || len(left) > 0 {
			t.Errorf("cancelling at %g gave %v and left %v", share, err, left)
		}
		cancel()
	}
}

func TestNothingLeaks(t *testing.T) {
	c, input := small(t).squeeze(1000), save(t, tempFile(t, "in.las"), town(25, 2))
	usage := func() [2]int {
		descriptors, _ := os.ReadDir("/dev/fd")
		return [2]int{len(descriptors), runtime.NumGoroutine()}
	}
	labelFile(t, c, input, FileOptions{})
	before := usage()
	for range 20 {
		labelFile(t, c, input, FileOptions{})
	}
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	few, held := town(2, 2), heap()
	for range 10_000 {
		labelPoints(t, c, few)
	}
	if now := heap(); now > held+256<<10 {
		t.Errorf("the heap grew from %d to %d bytes", held, now)
	}
	if after := usage(); after[0] > before[0] || after[1] > before[1]+10 || !c.budget.regions.TryAcquire(c.budget.maxRegion) {
		t.Errorf("descriptors and goroutines went from %v to %v, or region memory is still held", before, after)
	}
}
