// Package simttest gives tests the CUDA back end as built for the CPU runner in csrc/simt.
package simttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var build = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	// Packages are tested side by side, and two makes would write the same objects.
	lock, err := os.Open(filepath.Join(root, "Makefile"))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	if output, err := exec.Command("make", "-C", root, "simt").CombinedOutput(); err != nil {
		return string(output), err
	}
	return filepath.Join(root, "build", "simt", "libpolder_cuda.so"), nil
})

// Library brings the library up to date and returns its path.
func Library(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err == nil {
		_, err = os.Stat(path) // also ties go test's cache to the library
	}
	if err != nil {
		t.Fatalf("make simt: %v\n%s", err, path)
	}
	return path
}
