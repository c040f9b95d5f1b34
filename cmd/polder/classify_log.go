package main

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/internal/progress"
	"github.com/polder/polder/internal/quantity"
	"github.com/polder/polder/metrics"
)

// classifyLog tells the user how a run of classify goes.
type classifyLog struct {
	c       *cli.Context
	classes metrics.Classes
	device  string
	start   time.Time
	display *progress.Display
	bar     func() *progress.Bar // names the device first; a run that is refused prints only its error
}

type classifySummary struct {
	Device  string        `json:"device"`
	Seconds float64       `json:"seconds"`
	Points  int64         `json:"points"` // in the tiles that were written
	Written int           `json:"written"`
	Skipped int           `json:"skipped"`
	Failed  int           `json:"failed"`
	Tiles   []tileSummary `json:"tiles"`
}

type tileSummary struct {
	classify.Result
	Error string `json:"error,omitempty"`
}

func newClassifyLog(c *cli.Context, classifier *classify.Classifier, device string) *classifyLog {
	log := &classifyLog{c: c, classes: classifier.Classes(), device: device, start: time.Now(), display: progress.New(c.App.ErrWriter)}
	log.bar = sync.OnceValue(func() *progress.Bar {
		log.display.Printf("%s", device)
		if threads := classifier.Threads(); threads < runtime.GOMAXPROCS(0) {
			log.display.Printf("the memory cap has room for %d of %d threads; raise --max-memory to use more", threads, runtime.GOMAXPROCS(0))
		}
		return log.display.Bar("classifying", "points")
	})
	return log
}

func (l *classifyLog) progress(done, total int64) { l.bar().Set(done, total) }

func (l *classifyLog) tile(result classify.Result) {
	switch result.Status {
	case classify.Failed:
		l.display.Printf("failed: %v", result.Err)
	case classify.Written:
		l.bar()
		l.display.Printf("%s: %s", result.Output, describeCounts(result.Counts, l.classes))
		for _, warning := range result.Warnings {
			l.display.Printf("warning: %s: %s", result.Input, warning)
		}
	}
}

// end sums up a run that went through all its tiles. JSON is printed for any run that has results.
func (l *classifyLog) end(results []classify.Result, complete bool) error {
	l.display.Close()
	summary := classifySummary{Device: l.device, Seconds: time.Since(l.start).Seconds(), Tiles: []tileSummary{}}
	var failures []string
	for _, result := range results {
		tile := tileSummary{Result: result}
		switch result.Status {
		case classify.Written:
			summary.Written, summary.Points = summary.Written+1, summary.Points+result.Points
		case classify.Skipped:
			summary.Skipped++
		case classify.Failed:
			summary.Failed, tile.Error = summary.Failed+1, result.Err.Error()
			failures = append(failures, "\n  "+tile.Error)
		}
		summary.Tiles = append(summary.Tiles, tile)
	}
	if complete {
		pace := ""
		if summary.Points > 0 {
			pace = " (" + quantity.Rounded(float64(summary.Points)/summary.Seconds) + " points/s)"
		}
		notef(l.c, "%d written, %d already finished, %d failed in %.1f s%s%s", summary.Written, summary.Skipped,
			summary.Failed, summary.Seconds, pace, strings.Join(failures, ""))
	}
	if l.c.Bool("json") && (complete || len(results) > 0) {
		return printJSON(l.c, summary)
	}
	return nil
}

// describeCounts gives the share of each code, by name where classes has one.
func describeCounts(counts classify.Counts, classes metrics.Classes) string {
	parts := []string{quantity.Grouped(counts.Points) + " points"}
	for _, code := range slices.Sorted(maps.Keys(counts.Classes)) {
		name := fmt.Sprintf("code %d", code)
		if i := slices.IndexFunc(classes, func(class metrics.Class) bool { return class.Code == code }); i >= 0 {
			name = classes[i].Name
		}
		parts = append(parts, fmt.Sprintf("%.1f%% %s", 100*float64(counts.Classes[code])/float64(counts.Points), name))
	}
	if counts.Kept > 0 {
		parts = append(parts, quantity.Grouped(counts.Kept)+" kept as they were")
	}
	return strings.Join(parts, ", ")
}
