package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

const runAsPolder = "POLDER_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(runAsPolder) != "" {
		main()
	}
	os.Exit(m.Run())
}

type outcome struct {
	stdout, stderr string
	status         int
}

// runPolder runs a command line inside the test's process. It must not be called from parallel tests.
func runPolder(t testing.TB, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := run(t.Context(), args, &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), status}
}

func mustRun(t testing.TB, args ...string) outcome {
	t.Helper()
	got := runPolder(t, args...)
	if got.status != 0 {
		t.Fatalf("polder %q ended with status %d:\n%s", args, got.status, got.stderr)
	}
	return got
}

// mustFail checks that the command fails, and that its last line holds want.
func mustFail(t testing.TB, want string, args ...string) outcome {
	t.Helper()
	got := runPolder(t, args...)
	lines := strings.Split(strings.TrimSpace(got.stderr), "\n")
	if got.status == 0 || !strings.Contains(lines[len(lines)-1], want) {
		t.Fatalf("polder %q ended with status %d, want a failure that says %q:\n%s", args, got.status, want, got.stderr)
	}
	return got
}

// runJSON runs the command with --json and decodes what it prints.
func runJSON[T any](t testing.TB, args ...string) (result T) {
	t.Helper()
	stdout := mustRun(t, append(args, "--json")...).stdout
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		t.Fatalf("%v in:\n%s", err, stdout)
	}
	return result
}

// polderProcess prepares the command as a process of its own, for tests that signal or limit it.
func polderProcess(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	process := exec.CommandContext(t.Context(), self, args...)
	process.Env = append(os.Environ(), runAsPolder+"=1")
	return process
}

func TestFlagsWorkAfterFileNames(t *testing.T) {
	command := &cli.Command{Flags: []cli.Flag{outputFlag(""), jsonFlag()}}
	for line, want := range map[string]string{
		"a -o x b --json":   "-o x --json -- a b",
		"--output=x a":      "--output=x -- a",
		"a -o --json":       "-o --json -- a",
		"- --json -- -o -h": "--json -- - -o -h",
		"a --help":          "--help",
	} {
		got, err := flagsFirst(command, strings.Fields(line))
		if err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s became %q (%v), want %s", line, got, err, want)
		}
	}
	if _, err := flagsFirst(command, []string{"a", "-o"}); err == nil {
		t.Error("a flag without its value was accepted")
	}
}

func TestMistakesGiveOneLine(t *testing.T) {
	for want, args := range map[string][]string{
		`no command "clasify"`: {"clasify"},
		"no flag --nonsense":   {"completion", "bash", "--nonsense"},
		"name a shell":         {"completion"},
	} {
		got := mustFail(t, want, args...)
		if got.status != exitUsage || got.stdout != "" || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("polder %q gave %+v", args, got)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	for _, command := range newApp().VisibleCommands() {
		if !strings.Contains(mustRun(t).stdout, command.Usage) {
			t.Errorf("the help lacks %s", command.Name)
		}
		if !strings.Contains(mustRun(t, command.Name, "--help").stdout, "polder "+command.Name) {
			t.Errorf("%s has no help", command.Name)
		}
	}
	if out, err := polderProcess(t, "--version").Output(); err != nil || !bytes.HasPrefix(out, []byte("polder version")) {
		t.Errorf("--version gave %q, %v", out, err)
	}
}

func TestBashCompletes(t *testing.T) {
	script := mustRun(t, "completion", "bash").stdout + `COMP_WORDS=(polder comp); COMP_CWORD=1; _polder; echo $COMPREPLY`
	if out, err := exec.Command("bash", "-c", script).CombinedOutput(); err != nil || string(out) != "completion\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
