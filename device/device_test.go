package device_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polder/polder/device"
	"github.com/polder/polder/internal/simttest"
)

func TestSpecsChooseCards(t *testing.T) {
	t.Setenv(device.LibraryVariable, simttest.Library(t))
	t.Setenv("POLDER_SIMT_CARDS", "2")
	for spec, want := range map[string]string{
		"auto": "using cuda:0 (SIMT runner), cuda:1 (SIMT runner)", " CUDA:1": "using cuda:1 (SIMT runner)", "cpu": "using cpu (",
	} {
		if note := choose(t, spec, device.Options{}).Note; !strings.HasPrefix(note, want) {
			t.Errorf("%q gives %q, want %q", spec, note, want)
		}
	}
	if devices := choose(t, "cuda", device.Options{OneCard: true}).Devices; len(devices) != 1 || !devices[0].IsGPU() {
		t.Errorf("OneCard gives %v", devices)
	}
	for spec, want := range map[string]string{"cuda:2": "the last card is cuda:1", "cuda:-1": "unknown device", "gpu": "unknown device"} {
		_, err := device.Choose(t.Context(), spec, device.Options{})
		wantError(t, err, want)
	}
}

func TestOnlyAutoFallsBackAndBothSayWhy(t *testing.T) {
	folder := t.TempDir()
	stale := filepath.Join(folder, "stale.so")
	check(t, os.WriteFile(stale+".c", []byte("int polder_backend_version(void) { return 0; }"), 0o600))
	compile(t, stale+".c", stale)
	for why, setting := range map[string][2]string{
		"driver":                           {"POLDER_SIMT_DRIVER", "0"},
		"no GPU":                           {"POLDER_SIMT_CARDS", "0"},
		"cuda:0 is not usable":             {"POLDER_SIMT_CAPABILITY", "70"},
		"absent.so":                        {device.LibraryVariable, filepath.Join(folder, "absent.so")},
		"stale.so has interface version 0": {device.LibraryVariable, stale},
	} {
		t.Run(why, func(t *testing.T) {
			t.Setenv(device.LibraryVariable, simttest.Library(t))
			t.Setenv(setting[0], setting[1])
			_, err := device.Choose(t.Context(), "cuda", device.Options{})
			wantError(t, err, why)
			if choice := choose(t, "auto", device.Options{}); choice.Devices[0].IsGPU() || !strings.Contains(choice.Note, why) {
				t.Errorf("auto says %q", choice.Note)
			}
		})
	}
}

func TestExamineChecksTheCPUAndSaysWhyThereIsNoGPU(t *testing.T) {
	t.Setenv(device.LibraryVariable, simttest.Library(t))
	t.Setenv("POLDER_SIMT_DRIVER", "0")
	survey, err := device.Examine(t.Context(), false)
	check(t, err)
	if len(survey.Devices) != 1 || survey.Devices[0].Cases < 100 || survey.Devices[0].Failures != nil ||
		!strings.Contains(survey.NoGPU, "driver") {
		t.Errorf("got %+v", survey)
	}
}
