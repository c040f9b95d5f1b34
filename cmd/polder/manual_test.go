package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/internal/synth"
)

// manualShell runs the manual's lines as typed, but cuts the long jobs short. CI runs make's targets in full; here
// they only have to resolve.
const manualShell = `set -eu -o pipefail
program() { ` + runAsPolder + `=1 "$PROGRAM" "$@"; }
polder() {
  case $1 in
    train | sweep) program "$@" --epochs 1 --steps 1 --batch 2 --points 64 ;;
    bench) program "$@" --n 100 --runs 1 ;;
    demo) program "$@" --size 40 ;;
    *) program "$@" ;;
  esac
}
build/polder() { polder "$@"; }
make() { command make -C "$CHECKOUT" --dry-run "$@" MAKE=true >/dev/null; }
`

var manualCommand = regexp.MustCompile(`(?m)^(?:    )?((?:build/polder|polder|make) .*)$`)

// manualCommands returns a page's indented commands, and those in its shell blocks.
func manualCommands(page string) (commands []string) {
	inShell := false
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "```") {
			inShell = line == "```sh\n"
		}
		if match := manualCommand.FindStringSubmatch(line); match != nil && (inShell || line[0] == ' ') {
			commands = append(commands, match[1])
		}
	}
	return commands
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// manualFiles makes a small file for each name that the manual takes for granted.
func manualFiles(t *testing.T) string {
	folder := t.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	town := synth.Town{Seed: 1181, Width: 100, Depth: 70, Density: 0.5}
	for name, x := range map[string]float64{
		"tile.laz": 0, "truth.laz": 0, "tiles/west.laz": 0, "tiles/east.laz": 100, "truth/a.laz": 0, "train/a.laz": 0, "val/b.laz": 100,
	} {
		town.X = x
		must(t, town.Save(t.Context(), in(name)))
	}
	must(t, os.WriteFile(in("matrix.csv"), []byte("ground,building\n90,2\n3,50\n"), 0o666))

	town.X = 0
	must(t, synth.SaveCityModel(in("sound.city.jsonl"), town.CityModel()))
	options := audit.InjectOptions{}
	options.Copies = 2
	_, err := audit.Inject(t.Context(), in("sound.city.jsonl"), folder, options)
	must(t, err)
	var buildings []*citymodel.Building
	for b, err := range citymodel.Read(in("buildings.city.jsonl"), "") {
		must(t, err)
		buildings = append(buildings, b)
	}
	must(t, synth.SaveCityModel(in("tile.city.json"), buildings))
	return folder
}

func TestEveryCommandInTheManualRuns(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	must(t, err)
	program, err := os.Executable()
	must(t, err)
	pages, _ := filepath.Glob(filepath.Join(checkout, "docs", "*.md"))
	files, total := manualFiles(t), 0
	for _, path := range append(pages, filepath.Join(checkout, "README.md")) {
		page, err := os.ReadFile(path)
		must(t, err)
		commands := manualCommands(string(page))
		total += len(commands)
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			shell := exec.CommandContext(t.Context(), "bash", "-c", manualShell+"set -v\n"+strings.Join(commands, "\n"))
			shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), "PROGRAM="+program, "CHECKOUT="+checkout)
			must(t, os.CopyFS(shell.Dir, os.DirFS(files)))
			if output, err := shell.CombinedOutput(); err != nil {
				t.Errorf("%v:\n%s", err, output)
			}
		})
	}
	if total < 40 {
		t.Errorf("found only %d commands", total)
	}
}
