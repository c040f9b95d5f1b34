// Package classify labels lidar points: a slice in memory, one file, or a folder of tiles that lend each other
// their edges so that no seam shows.
//
// Memory is bounded whatever a file's size and point order. Labels depend on the points and the models alone:
// not on the memory cap, the number of threads, or the way a run is split into shards.
package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/device"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/metrics"
)

// DefaultMaxMemory is the memory cap when Options sets none.
const DefaultMaxMemory = 2 << 30

// Options configures a Classifier. The zero value runs the bundled model on the best device.
type Options struct {
	// Models are fused by the Fusion rule if there are several. They must have the same classes.
	Models []*dgcnn.Model
	Fusion fusion.Rule
	// Samplings is how many times each block is thinned and labelled; 0 leaves it to each model.
	Samplings int
	// Devices share the work. The caller closes them, after the classifier.
	Devices []*csrc.Device
	// MaxMemory caps the bytes that all calls together hold. A quarter of it is left for garbage, so a process that
	// must stay under it also tells the collector, through [runtime/debug.SetMemoryLimit] and HeapLimit.
	MaxMemory int64
	// TempDir takes the points that do not fit in memory, about 20 bytes each. The default is $TMPDIR if that is
	// set, and else the output's folder, since /tmp is often small or is itself memory.
	TempDir string
}

// ErrClosed is returned by a Classifier that has been closed.
var ErrClosed = errors.New("the classifier is closed")

// Classifier labels points. It is safe for concurrent use.
type Classifier struct {
	opts    Options
	budget  *budget
	lattice lattice
	crew    crew
	release func() // closes the devices that New opened

	mu   sync.RWMutex // held for reading by each call
	open bool
}

// New returns a classifier, which the caller must Close.
func New(ctx context.Context, opts Options) (_ *Classifier, err error) {
	if opts, err = opts.withDefaults(); err != nil {
		return nil, err
	}
	c := &Classifier{opts: opts, lattice: latticeFor(opts.Models), release: func() {}, open: true}
	if len(opts.Devices) == 0 {
		choice, err := device.Choose(ctx, "auto", device.Options{})
		if err != nil {
			return nil, err
		}
		c.opts.Devices, c.release = choice.Devices, func() { choice.Close() }
	}
	if c.budget, err = divideMemory(c.opts); err == nil {
		err = c.crew.hire(c.opts, c.budget.workers(usualDensity))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (o Options) withDefaults() (_ Options, err error) {
	o.MaxMemory = cmp.Or(o.MaxMemory, DefaultMaxMemory)
	o.Models = slices.Clone(o.Models)
	if o.Fusion, err = fusion.ParseRule(string(o.Fusion)); err != nil {
		return o, err
	}
	if info, err := os.Stat(o.TempDir); o.TempDir != "" && (err != nil || !info.IsDir()) {
		return o, fmt.Errorf("--temp-dir %s: there is no such folder", o.TempDir)
	}
	if slices.Contains(o.Models, nil) || slices.Contains(o.Devices, nil) {
		return o, errors.New("a model or a device is nil")
	}
	if len(o.Models) == 0 {
		bundled, err := dgcnn.Bundled()
		o.Models = []*dgcnn.Model{bundled}
		return o, err
	}
	first := o.Models[0].Config.Classes
	for i, model := range o.Models {
		if err := model.Config.Preparation.Validate(); err != nil {
			return o, fmt.Errorf("model %d: %w", i+1, err)
		}
		if classes := model.Config.Classes; !slices.Equal(dimensionNames(classes), dimensionNames(first)) {
			return o, fmt.Errorf("model %d has the classes %q and model 1 has %q; only models with the same classes can be fused",
				i+1, classes, first)
		}
	}
	return o, nil
}

// Classes returns the classes that the classifier tells apart, in the order of its probabilities.
func (c *Classifier) Classes() metrics.Classes { return slices.Clone(c.classes()) }

func (c *Classifier) classes() metrics.Classes { return c.opts.Models[0].Config.Classes }

// Close waits for calls in progress, and frees the predictors.
func (c *Classifier) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.open {
		return nil
	}
	c.open = false
	c.crew.dismiss()
	c.release()
	return nil
}

// enter keeps the classifier open until leave is called.
func (c *Classifier) enter() (leave func(), err error) {
	c.mu.RLock()
	if !c.open {
		c.mu.RUnlock()
		return nil, ErrClosed
	}
	return c.mu.RUnlock, nil
}
