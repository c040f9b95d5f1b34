package csrc_test

import (
	"flag"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/polder/polder/csrc"
)

var (
	rehearsal = flag.Bool("rehearsal", false, "the library of -gpu is the runner's: shrink the full-size jobs")
	memoryJob = flag.String("memory-job", "", "the one `job` whose memory this process measures")
)

// fullSize returns the thesis's network on a batch that only a real card gets through quickly.
func fullSize(t *testing.T, blocks int, points int32) example {
	if *gpuLibrary == "" {
		t.Skip("needs a real card: make test-gpu")
	}
	if *rehearsal {
		blocks, points = min(blocks, 2), 40
	}
	return newExample(5, csrc.Thesis(20), slices.Repeat([]int32{points}, blocks)...)
}

func label(logits []float32) int { return slices.Index(logits, slices.Max(logits)) }

func TestCUDALabelsAgreeAtFullSize(t *testing.T) {
	for name, e := range map[string]example{"batch": fullSize(t, 32, 4096), "one block": fullSize(t, 1, 40_001)} {
		t.Run(name, func(t *testing.T) {
			want, classes := e.predict(t, openCPU(t), 0), e.architecture.Classes
			eachArithmetic(t, func(t *testing.T, card *csrc.Device) {
				got, agreed := e.predict(t, card, 1), 0.0
				for i := 0; i < len(want); i += classes {
					if label(got[i:i+classes]) == label(want[i:i+classes]) {
						agreed++
					}
				}
				share, off := agreed/float64(len(want)/classes), distance(got, want)
				t.Logf("%.3f%% of labels agree; logits are off by %.2g of their length", 100*share, off)
				if !card.TF32() && (share < 0.999 || !(off <= 1e-2)) {
					t.Error("that is too far from the CPU")
				}
				if !slices.Equal(got, e.predict(t, card, 1)) {
					t.Error("a second run gives other bits")
				}
			})
		})
	}
}

func TestCUDATrainsAtFullSize(t *testing.T) {
	e := fullSize(t, 8, 4096)
	e.architecture.StaticGraphs = 2 // a near-tie in feature space would change a neighbour, and the gradient with it
	wantLoss, want, _ := e.step(t, openCPU(t), 0)
	eachArithmetic(t, func(t *testing.T, card *csrc.Device) {
		loss, got, _ := e.step(t, card, 1)
		off := distance(got, want)
		t.Logf("loss %.7f against %.7f; the gradient is off by %.2g of its length", loss, wantLoss, off)
		wantClose(t, "loss", []float32{float32(loss)}, []float64{wantLoss}, toleranceOn(card, logitTolerance))
		if !card.TF32() && !(off <= 1e-2) {
			t.Error("that is too far from the CPU")
		}
		if _, again, _ := e.step(t, card, 1); !slices.Equal(got, again) {
			t.Error("a second run gives other bits")
		}
	})
}

// usedBytes returns what NVML sees in use on each card, by UUID.
func usedBytes(t *testing.T) map[string]int64 {
	used := map[string]int64{}
	if *rehearsal {
		return used
	}
	if status := nvml.Init(); status != nvml.SUCCESS {
		t.Fatalf("NVML does not start: status %d", status)
	}
	count, _ := nvml.DeviceGetCount()
	for index := range count {
		handle, _ := nvml.DeviceGetHandleByIndex(index)
		uuid, _ := handle.GetUUID()
		memory, _ := handle.GetMemoryInfo()
		used[uuid] = int64(memory.Used)
	}
	return used
}

// Each job gets a process of its own, so that making the context counts. Nothing else may use the card meanwhile.
func TestCUDAMemoryPlanMatchesNVML(t *testing.T) {
	jobs := map[string]example{"infer": fullSize(t, 32, 4096), "train": fullSize(t, 8, 4096), "block": fullSize(t, 1, 98_000)}
	if *memoryJob != "" {
		measureMemory(t, jobs[*memoryJob])
		return
	}
	for job := range jobs {
		arguments := append(slices.Clone(os.Args[1:]), "-test.v", "-test.run=^"+t.Name()+"$", "-memory-job="+job)
		output, err := exec.CommandContext(t.Context(), os.Args[0], arguments...).CombinedOutput()
		if t.Logf("%s", output); err != nil {
			t.Errorf("%s: %v", job, err)
		}
	}
}

func measureMemory(t *testing.T, e example) {
	before := usedBytes(t)
	card := openCard(t, false)
	session := newSession(t, card, 1)
	if *memoryJob == "train" {
		_, err := session.Gradient(t.Context(), e.architecture, e.state, e.batch, e.target, make([]float32, len(e.state.Parameters)))
		check(t, err)
	} else {
		network, err := card.NewNetwork(e.architecture, e.state)
		check(t, err)
		check(t, session.Predict(t.Context(), network, e.batch, make([]float32, len(e.target.Labels)*e.architecture.Classes)))
	}
	plan, used := card.HeldBytes(), usedBytes(t)[card.UUID()]-before[card.UUID()]
	t.Logf("%s: the plan is %d MiB, and NVML saw %d MiB", *memoryJob, plan>>20, used>>20)
	if !*rehearsal && (plan < used || plan > used+used/10) {
		t.Error("the plan must be at least what was used, and at most 10% more")
	}
	if *memoryJob == "block" && max(plan, used) > 1<<30 {
		t.Error("a block of 98,000 points must fit in 1 GiB")
	}
}
