package device_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/device"
	"github.com/polder/polder/internal/simttest"
)

// The runner gives card N this UUID with N added to its last byte.
const uuidStem = "GPU-00112233-4455-6677-8899-aabbccddee0"

// withStandInDriver reruns the test in a process that loads the stand-in NVML, since the loader reads its path, and
// NVML starts, only once. It reports whether this is that process.
func withStandInDriver(t *testing.T, cards string) bool {
	t.Helper()
	if os.Getenv("NVML_CARDS") != "" {
		return true
	}
	t.Parallel()
	folder := t.TempDir()
	compile(t, "testdata/nvml.c", filepath.Join(folder, "libnvidia-ml.so.1"))
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	child.Env = append(os.Environ(), "LD_LIBRARY_PATH="+folder, "NVML_CARDS="+cards, "POLDER_SIMT_UUID="+uuidStem+"0",
		device.LibraryVariable+"="+simttest.Library(t))
	if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func compile(t *testing.T, source, library string) {
	t.Helper()
	flags := []string{"-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o", library, source}
	if output, err := exec.Command("cc", flags...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// free is NVML_CARDS for cards with this many MiB free. NVML lists them in the reverse of CUDA's order.
func free(mebibytes ...int) (cards string) {
	for card, amount := range mebibytes {
		cards = fmt.Sprintf("%s%d=%d %s", uuidStem, card, amount, cards)
	}
	return cards
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(err), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}

func wantShortage(t *testing.T, err error, texts ...string) {
	t.Helper()
	if wantError(t, err, texts...); !errors.Is(err, csrc.ErrOutOfMemory) {
		t.Errorf("%v is not ErrOutOfMemory", err)
	}
}

func choose(t *testing.T, spec string, options device.Options) device.Choice {
	t.Helper()
	choice, err := device.Choose(t.Context(), spec, options)
	check(t, err)
	t.Cleanup(func() { choice.Close() })
	return choice
}
