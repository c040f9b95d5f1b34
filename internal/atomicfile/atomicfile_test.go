package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantOnly checks that path has the content, and its folder that many entries.
func wantOnly(t *testing.T, path, content string, entries int) {
	t.Helper()
	got, _ := os.ReadFile(path)
	found, _ := os.ReadDir(filepath.Dir(path))
	if string(got) != content || len(found) != entries {
		t.Errorf("content %q beside %v; want %q and %d entries", got, found, content, entries)
	}
}

func TestOverwriteIsNeededAndKeepsTheMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", strings.Repeat("n", 255))
	must(t, WriteBytes(path, Options{}, []byte("first")))
	must(t, os.Chmod(path, 0o600))
	if err := WriteBytes(path, Options{}, []byte("second")); !errors.Is(err, ErrExists) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, path, "first", 1)
	must(t, WriteBytes(path, Options{Overwrite: true}, []byte("third")))
	wantOnly(t, path, "third", 1)
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestAnInputIsNeverReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("in", []byte("input"), 0o600))
	must(t, os.Symlink("in", "soft"))
	must(t, os.Link("in", "hard"))
	must(t, os.Symlink(".", "folder"))
	for _, path := range []string{"in", "soft", "hard", "folder/in", "missing/../in"} {
		if err := WriteBytes(path, Options{Overwrite: true, Inputs: []string{"soft"}}, nil); err == nil {
			t.Errorf("%s was replaced", path)
		}
	}
	wantOnly(t, "in", "input", 4)
}

func TestFailureLeavesTheOldFileAndNoLitter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	err := Write(path, Options{Overwrite: true}, func(f *os.File) error {
		_, _ = f.WriteString("half")
		_, err := f.Seek(-1, 0)
		return err
	})
	if err == nil || !strings.HasPrefix(err.Error(), path+": ") {
		t.Errorf("the error %v does not name the output", err)
	}
	wantOnly(t, path, "old", 1)
}

func TestTheNextWriteRemovesWhatAKilledRunLeft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, os.WriteFile(partialName(path), []byte("a long leftover"), 0o600))
	must(t, WriteBytes(path, Options{}, []byte("whole")))
	wantOnly(t, path, "whole", 1)
}

func TestASecondWriterIsRefusedAndDoesNoHarm(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	must(t, Write(path, Options{}, func(f *os.File) error {
		if err := WriteBytes(path, Options{}, []byte("second")); !errors.Is(err, errBusy) {
			t.Errorf("got %v", err)
		}
		_, err := f.WriteString("first")
		return err
	}))
	wantOnly(t, path, "first", 1)
}

func TestAnOutputThatAppearsMeanwhileIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	err := Write(path, Options{}, func(*os.File) error { return os.WriteFile(path, []byte("theirs"), 0o600) })
	if !errors.Is(err, ErrExists) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, path, "theirs", 1)
}
