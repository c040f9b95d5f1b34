// Package progress shows how far long jobs have come: as bars on a terminal, and as plain lines in a log.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/polder/polder/internal/quantity"
)

// linePeriod is the time between the plain lines of one bar. Shorter jobs print none.
const linePeriod = 10 * time.Second

// Display holds the bars of one command. It and its bars are safe for concurrent use.
type Display struct {
	mu       sync.Mutex
	out      io.Writer
	terminal bool
	bars     *mpb.Progress // exists only while a bar is live, since an empty one drops the lines written to it
	live     map[*mpb.Bar]bool
	now      func() time.Time
}

// New returns a display that writes to out. Close it before anything else writes there.
func New(out io.Writer) *Display {
	file, ok := out.(*os.File)
	terminal := ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return &Display{out: out, terminal: terminal, live: map[*mpb.Bar]bool{}, now: time.Now}
}

// Printf writes one line above the bars.
func (d *Display) Printf(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	out := d.out
	if d.bars != nil {
		out = d.bars
	}
	fmt.Fprintf(out, format+"\n", args...)
}

// Close takes the bars off the screen.
func (d *Display) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for bar := range d.live {
		d.remove(bar)
	}
}

func (d *Display) remove(bar *mpb.Bar) {
	if !d.live[bar] {
		return
	}
	bar.Abort(true)
	delete(d.live, bar)
	if len(d.live) == 0 {
		d.bars.Wait()
		d.bars = nil
	}
}

// Bar follows one job.
type Bar struct {
	display    *Display
	name, unit string
	drawn      *mpb.Bar

	mu              sync.Mutex
	start, lastLine time.Time
	first           int64 // the first count reported; work done before a resume does not count towards the rate
	done, total     int64
}

// Bar starts a bar for a job that is counted in unit, such as "points".
func (d *Display) Bar(name, unit string) *Bar {
	d.mu.Lock()
	defer d.mu.Unlock()
	b := &Bar{display: d, name: name, unit: unit}
	if d.terminal {
		if d.bars == nil {
			d.bars = mpb.New(mpb.WithOutput(d.out), mpb.WithWidth(24), mpb.ForceAutoRefresh())
		}
		b.drawn = d.bars.AddBar(0,
			mpb.PrependDecorators(decor.Name(name)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return b.status() })))
		d.live[b.drawn] = true
	}
	return b
}

// Set reports that done of total units are finished. A total of 0 is unknown.
func (b *Bar) Set(done, total int64) {
	now := b.display.now()
	b.mu.Lock()
	if b.start.IsZero() {
		b.start, b.lastLine, b.first = now, now, done
	}
	b.done, b.total = done, total
	lineDue := now.Sub(b.lastLine) >= linePeriod
	if lineDue {
		b.lastLine = now
	}
	b.mu.Unlock()
	if b.drawn != nil {
		b.drawn.SetTotal(total, false)
		b.drawn.SetCurrent(done)
	} else if lineDue {
		b.display.Printf("%s: %s", b.name, b.status())
	}
}

// Done takes the bar off the screen.
func (b *Bar) Done() {
	b.display.mu.Lock()
	defer b.display.mu.Unlock()
	b.display.remove(b.drawn)
}

func (b *Bar) status() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	text := quantity.Rounded(float64(b.done)) + " " + b.unit
	if b.total > 0 {
		text = fmt.Sprintf("%d%% of %s %s", 100*b.done/b.total, quantity.Rounded(float64(b.total)), b.unit)
	}
	elapsed := b.display.now().Sub(b.start).Seconds()
	if b.done <= b.first || elapsed <= 0 {
		return text
	}
	rate := float64(b.done-b.first) / elapsed
	text += fmt.Sprintf(", %s %s/s", quantity.Rounded(rate), b.unit)
	if b.total > b.done {
		text += fmt.Sprintf(", %v left", time.Duration(float64(b.total-b.done)/rate+0.5)*time.Second)
	}
	return text
}
