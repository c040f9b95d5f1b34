package device_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/device"
	"github.com/polder/polder/internal/gpumem"
)

const (
	mebibyte    = 1 << 20
	headroomMiB = 256
	blockPoints = 128
	blocks      = 8
)

// A wide input takes much memory and little arithmetic, which suits the runner.
var wide = csrc.Architecture{Features: 1024, GraphDims: 3, K: 2, EdgeConvs: [][]int{{16}}, Head: []int{16}, Classes: 2}

type job struct {
	card    *csrc.Device
	network *csrc.Network
	batch   csrc.Batch
}

func newJob(t *testing.T, spec string, options device.Options) job {
	j := job{card: choose(t, spec, options).Devices[0]}
	random := rand.New(rand.NewPCG(1, 1))
	j.batch = csrc.Batch{Sizes: slices.Repeat([]int32{blockPoints}, blocks), Features: make([]float32, blocks*blockPoints*wide.Features)}
	for i := range j.batch.Features {
		j.batch.Features[i] = random.Float32()
	}
	var err error
	j.network, err = j.card.NewNetwork(wide, wide.Init(1))
	check(t, err)
	return j
}

func (j job) session(t *testing.T) *csrc.Session {
	session, err := j.card.NewSession(1)
	check(t, err)
	return session
}

// predict also returns the bytes by which the card's holding grew.
func (j job) predict(t *testing.T, session *csrc.Session) (logits []float32, grown int64, err error) {
	logits, before := make([]float32, blocks*blockPoints*wide.Classes), j.card.HeldBytes()
	err = session.Predict(t.Context(), j.network, j.batch, logits)
	return logits, j.card.HeldBytes() - before, err
}

// whole runs the batch in one piece.
func (j job) whole(t *testing.T) []float32 {
	session := j.session(t)
	defer session.Close()
	logits, bytes, err := j.predict(t, session)
	check(t, err)
	if bytes < int64(4*len(j.batch.Features)) {
		t.Fatalf("the batch took %d bytes, so it cannot have run whole", bytes)
	}
	return logits
}

func (j job) wantSameInLess(t *testing.T, session *csrc.Session, want []float32, most int64) {
	t.Helper()
	logits, grown, err := j.predict(t, session)
	check(t, err)
	if !slices.Equal(logits, want) || grown > most {
		t.Errorf("took %d bytes of %d allowed; same logits: %v", grown, most, slices.Equal(logits, want))
	}
}

func TestPlanCoversWhatAnElevenGigabyteCardGives(t *testing.T) {
	if !withStandInDriver(t, free(11000)) {
		return
	}
	j := newJob(t, "cuda", device.Options{})
	if memory, err := gpumem.Read(j.card); err != nil || memory != (gpumem.Memory{Free: 11000 * mebibyte, Total: 11 << 30, Source: "NVML"}) {
		t.Errorf("got %+v, %v", memory, err)
	}
	session := j.session(t)
	before, _, err := j.card.RuntimeMemory()
	check(t, err)
	_, planned, err := j.predict(t, session)
	check(t, err)
	after, _, err := j.card.RuntimeMemory()
	check(t, err)
	if taken := before - after; planned < taken || planned > taken+taken/10 {
		t.Errorf("planned %d bytes, and the card gave %d", planned, taken)
	}
}

func TestNearlyFullCardRunsSmallerBatches(t *testing.T) {
	if !withStandInDriver(t, free(11000, 11000)) {
		return
	}
	t.Setenv("POLDER_SIMT_CARDS", "2")
	j := newJob(t, "cuda:1", device.Options{})
	want := j.whole(t)
	session, other := j.session(t), j.session(t)
	t.Setenv("NVML_CARDS", free(11000, headroomMiB+2))
	j.wantSameInLess(t, session, want, 2*mebibyte)

	t.Setenv("NVML_CARDS", free(11000, headroomMiB))
	_, _, err := j.predict(t, other)
	wantShortage(t, err, "a block of 128 points does not fit", "it needs", "cuda:1")
	if note := choose(t, "auto", device.Options{}).Note; !strings.HasPrefix(note, "using cuda:0 (SIMT runner); cuda:1 is not usable") {
		t.Errorf("with a full second card, auto says %q", note)
	}
}

func TestMemoryThatVanishesAfterTheCheck(t *testing.T) {
	if !withStandInDriver(t, free(11000)) {
		return
	}
	j := newJob(t, "cuda", device.Options{})
	want := j.whole(t)
	session := j.session(t)
	left, _, err := j.card.RuntimeMemory()
	check(t, err)
	t.Setenv("POLDER_SIMT_TAKEN_MIB", strconv.Itoa(int(left/mebibyte)-2))
	j.wantSameInLess(t, session, want, 3*mebibyte)
}

func TestWithoutNVMLTheRuntimeIsAsked(t *testing.T) {
	if !withStandInDriver(t, "none") {
		return
	}
	j := newJob(t, "cuda", device.Options{})
	want := j.whole(t)
	session := j.session(t)
	memory, err := gpumem.Read(j.card)
	if err != nil || memory.Source != "the CUDA runtime" {
		t.Fatalf("got %+v, %v", memory, err)
	}
	t.Setenv("POLDER_SIMT_TAKEN_MIB", strconv.Itoa(int(memory.Free/mebibyte)-headroomMiB-2))
	j.wantSameInLess(t, session, want, 3*mebibyte)
}

// The limit leaves room for one block at a time, so the sessions have to take turns with the memory.
func TestSessionsShareALimit(t *testing.T) {
	if !withStandInDriver(t, free(11000)) {
		return
	}
	j := newJob(t, "cuda", device.Options{})
	want := j.whole(t)
	sessions := []*csrc.Session{j.session(t), j.session(t), j.session(t)}
	idle, block := j.card.HeldBytes(), csrc.Batch{Sizes: j.batch.Sizes[:1], Features: j.batch.Features[:blockPoints*wide.Features]}
	check(t, sessions[0].Predict(t.Context(), j.network, block, make([]float32, blockPoints*wide.Classes)))
	limit := idle + (j.card.HeldBytes()-idle)*9/8

	j = newJob(t, "cuda", device.Options{MaxGPUMemory: limit})
	for i := range sessions {
		sessions[i] = j.session(t)
	}
	var callers sync.WaitGroup
	for _, session := range sessions {
		callers.Go(func() {
			if logits, _, err := j.predict(t, session); err != nil || !slices.Equal(logits, want) || j.card.HeldBytes() > limit {
				t.Errorf("error %v, holding %d of %d bytes", err, j.card.HeldBytes(), limit)
			}
		})
	}
	callers.Wait()
}

func TestTrainingIsRefusedWithABatchThatFits(t *testing.T) {
	if !withStandInDriver(t, free(11000)) {
		return
	}
	session := newJob(t, "cuda", device.Options{}).session(t)
	t.Setenv("NVML_CARDS", free(headroomMiB+2000))
	try := func(blocks int) error {
		return session.CheckTraining(csrc.Thesis(20), slices.Repeat([]int32{4096}, blocks), 0)
	}
	err := try(256)
	wantShortage(t, err, "a training batch of 256 blocks does not fit", "would fit")
	advised, _ := strconv.Atoi(regexp.MustCompile(`a batch of (\d+)`).FindStringSubmatch(err.Error())[1])
	wantShortage(t, try(advised+1))
	check(t, try(advised))
}

func TestAFullDensityBlockNeedsUnderAGibibyte(t *testing.T) {
	if !withStandInDriver(t, free(11000)) {
		return
	}
	card, a := choose(t, "cuda", device.Options{}).Devices[0], csrc.Thesis(20)
	network, err := card.NewNetwork(a, a.Init(1))
	check(t, err)
	session, err := card.NewSession(1)
	check(t, err)
	t.Setenv("NVML_CARDS", free(0))
	const points = 98000
	batch := csrc.Batch{Sizes: []int32{points}, Features: make([]float32, points*a.Features)}
	err = session.Predict(t.Context(), network, batch, make([]float32, points*a.Classes))
	wantShortage(t, err, "a block of 98000 points")
	if need, _ := strconv.Atoi(regexp.MustCompile(`needs (\d+) MiB`).FindStringSubmatch(err.Error())[1]); need > 1024 {
		t.Error(err)
	}
	t.Log(err)
}
