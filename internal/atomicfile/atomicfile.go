// Package atomicfile writes files that are whole or absent, whenever the program stops.
package atomicfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Options says which existing files a write may replace.
type Options struct {
	Overwrite bool     // replace an existing output
	Inputs    []string // files that are never replaced, under any name
	// BeforeRename, if set, is called with the finished file while it is still hidden. Its error fails the write.
	BeforeRename func(*os.File) error
}

// ErrExists is wrapped by the refusal to replace an output without Overwrite.
var ErrExists = errors.New("already exists; pass --overwrite to replace it")

// Check reports whether Write would refuse path, so that a command can say so before it does the work.
func Check(path string, opts Options) error {
	target, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, input := range opts.Inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, target) {
			return fmt.Errorf("%s: the output is the input %s; choose another name", path, input)
		}
	}
	if !target.Mode().IsRegular() {
		return fmt.Errorf("%s: the output is a folder or a device; name a file", path)
	}
	if !opts.Overwrite {
		return fmt.Errorf("%s: %w", path, ErrExists)
	}
	return nil
}

// Write has fill write a hidden file beside path, syncs it and renames it into place. It makes missing folders.
// The hidden file's name follows from path alone, so the next write removes what a killed run left.
func Write(path string, opts Options, fill func(*os.File) error) error {
	if err := Check(path, opts); err != nil {
		return err
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	partial, err := claim(partialName(target))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer partial.Close()
	defer func() {
		if stillNamed(partial) {
			os.Remove(partial.Name())
		}
	}()
	if old, err := os.Stat(target); err == nil {
		_ = partial.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	if err := fill(partial); err != nil {
		return underName(err, partial.Name(), path)
	}
	if err := partial.Sync(); err != nil {
		return underName(err, partial.Name(), path)
	}
	if err := Check(path, opts); err != nil {
		return err
	}
	if !stillNamed(partial) {
		return fmt.Errorf("%s: %w", path, errBusy)
	}
	if opts.BeforeRename != nil {
		if err := opts.BeforeRename(partial); err != nil {
			return err
		}
	}
	if err := os.Rename(partial.Name(), target); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(target)); err == nil {
		_ = dir.Sync() // some file systems cannot sync a folder, and the output is whole either way
		dir.Close()
	}
	return nil
}

// WriteBytes is Write for content that is already in memory.
func WriteBytes(path string, opts Options, data []byte) error {
	return Write(path, opts, func(f *os.File) error {
		_, err := f.Write(data)
		return err
	})
}

var errBusy = errors.New("another process is writing this output")

// partialName hashes the target's name, which may already be as long as a name can be.
func partialName(target string) string {
	sum := sha256.Sum256([]byte(filepath.Base(target)))
	return filepath.Join(filepath.Dir(target), fmt.Sprintf(".polder-%x.partial", sum[:8]))
}

// claim creates and locks name. A lock dies with its process, which tells a leftover from a write in progress.
func claim(name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	if leftover, err := os.OpenFile(name, os.O_RDWR|syscall.O_NOFOLLOW, 0); err == nil {
		defer leftover.Close()
		if !lock(leftover) {
			return nil, errBusy
		}
	}
	os.Remove(name)
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, errBusy
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write in its folder: %w", errors.Unwrap(err))
	}
	if !lock(f) {
		f.Close()
		return nil, errBusy
	}
	return f, nil
}

// lock is false only when another holds f. Cluster file systems may have no locks; stillNamed guards those.
func lock(f *os.File) bool {
	return !errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func stillNamed(f *os.File) bool {
	held, err1 := f.Stat()
	named, err2 := os.Lstat(f.Name())
	return err1 == nil && err2 == nil && os.SameFile(held, named)
}

// underName makes a failure of the hidden file, such as a full disk, name the output that the user asked for.
func underName(err error, partial, path string) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == partial {
		return fmt.Errorf("%s: %w", path, failure.Err)
	}
	return err
}
