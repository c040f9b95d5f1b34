package progress

import (
	"strings"
	"testing"
	"time"
)

func TestALogGetsALineEveryTenSeconds(t *testing.T) {
	var log strings.Builder
	display, start := New(&log), time.Now()
	bar := display.Bar("labelling", "points")
	for second := range int64(25) {
		display.now = func() time.Time { return start.Add(time.Duration(second) * time.Second) }
		bar.Set(10_000+second*1000, 100_000)
	}
	display.Close()
	want := "labelling: 20% of 100 k points, 1 k points/s, 1m20s left\n" +
		"labelling: 30% of 100 k points, 1 k points/s, 1m10s left\n"
	if log.String() != want {
		t.Errorf("got\n%swant\n%s", log.String(), want)
	}
}

func TestCloseKeepsLinesAndEndsUnfinishedBars(t *testing.T) {
	for _, bars := range []int{0, 2} {
		var screen strings.Builder
		display := New(&screen)
		display.terminal = true
		for range bars {
			display.Bar("labelling", "points").Set(1, 3)
		}
		display.Printf("tile %d failed", 7)
		display.Close()
		if !strings.Contains(screen.String(), "tile 7 failed\n") {
			t.Errorf("with %d bars, the line is missing from %q", bars, screen.String())
		}
	}
}
