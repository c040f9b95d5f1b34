package classify

import (
	"sync"
	"testing"
	"time"

	"github.com/polder/polder/device"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/simttest"
	"github.com/polder/polder/internal/synth"
)

func TestTwoGPUsShareTheTilesAndAgreeWithTheCPU(t *testing.T) {
	t.Setenv(device.LibraryVariable, simttest.Library(t))
	t.Setenv("POLDER_SIMT_CARDS", "2")
	choice := must(device.Choose(t.Context(), "cuda", device.Options{}))
	t.Cleanup(func() { choice.Close() })
	c := newClassifier(t, Options{Models: []*dgcnn.Model{smallModel(1)}, Devices: choice.Devices})
	idle := []int64{choice.Devices[0].HeldBytes(), choice.Devices[1].HeldBytes()}

	s, output := cut(t, synth.Town{X: townX, Y: townY, Width: 80, Depth: 5, Density: 1}.Scan(), 4, 1, 20, 0), t.TempDir()
	s.statuses(t, c, output, TilesOptions{})
	for i, card := range choice.Devices {
		if card.HeldBytes() <= idle[i] {
			t.Errorf("card %d took no memory for a batch, so it did no work", i)
		}
	}
	want := labelPoints(t, small(t), s.scan)
	for i, indices := range s.indices {
		if share := agreement(load(t, s.tile(output, i)).Codes, want.pick(indices).Codes); share < 0.999 {
			t.Errorf("tile %d agrees with the CPU on %.4f", i, share)
		}
	}
}

func TestOtherTilesAreLabelledWhileOneIsBeingWritten(t *testing.T) {
	var nearlyDone sync.Once
	labelled, stalled := make(chan struct{}), false
	opts := TilesOptions{Alone: true, Finished: func(Result) {
		select {
		case <-labelled:
		case <-time.After(30 * time.Second):
			stalled = true
		}
	}}
	opts.Progress = func(done, total int64) {
		if float64(done) > labelShare*float64(total) {
			nearlyDone.Do(func() { close(labelled) })
		}
	}
	if cut(t, town(45, 1), 3, 1, 15, 0).statuses(t, small(t), t.TempDir(), opts); stalled {
		t.Error("the device waited for the first tile to end")
	}
}
