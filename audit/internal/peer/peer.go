// Package peer runs the Python libraries that the audit is checked and timed against.
package peer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Arguments are a job's keyword arguments.
type Arguments map[string]any

// Result is a job's answer, and the best time that the peer took for it.
type Result[T any] struct {
	Value   T
	Seconds float64
}

// Python returns the interpreter that has the peers.
func Python() string { return cmp.Or(os.Getenv("PYTHON"), "python3") }

// Call runs a job of bench/peers/audit.py, in the checkout at root, on one thread.
func Call[T any](ctx context.Context, root, job string, arguments Arguments) (result Result[T], err error) {
	input, err := json.Marshal(arguments)
	if err != nil {
		return result, err
	}
	var messages bytes.Buffer
	python := exec.CommandContext(ctx, Python(), filepath.Join(root, "bench", "peers", "audit.py"), job)
	python.Env = append(os.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1")
	python.Stdin, python.Stderr = bytes.NewReader(input), &messages
	output, err := python.Output()
	if err != nil {
		return result, fmt.Errorf("peer %s: %w; are the packages of bench/peers/requirements-audit.txt installed?\n%s", job, err, &messages)
	}
	return result, json.Unmarshal(output, &result)
}

// Rows turns matrices into lists of rows, as the jobs take them.
func Rows(matrices ...*mat.Dense) (lists [][][]float64) {
	for _, m := range matrices {
		lists = append(lists, slices.Collect(slices.Chunk(m.RawMatrix().Data, m.RawMatrix().Cols)))
	}
	return lists
}
