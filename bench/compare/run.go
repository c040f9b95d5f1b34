package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/polder/polder/bench"
	"github.com/polder/polder/csrc"
)

type runner struct {
	rounds                                int
	polder, python, script, device, cloud string
	compile                               bool
}

type row struct {
	comparison
	Ours   bench.Result `json:"polder"`
	Theirs struct {
		Peers   map[string]float64 `json:"peers"`
		PeakMiB int64              `json:"peak_mib"`
	} `json:"theirs"`
}

func (r row) bestPeer() (name string, pointsPerSecond float64) {
	for peer, rate := range r.Theirs.Peers {
		if rate > pointsPerSecond {
			name, pointsPerSecond = peer, rate
		}
	}
	return name, pointsPerSecond
}

func (r row) ratio() float64 {
	_, best := r.bestPeer()
	return r.Ours.PointsPerSecond / best
}

// runAll goes on after a failed row, so that one run shows every fault.
func (r runner) runAll(ctx context.Context, wanted *regexp.Regexp) (rows []row, failures error) {
	for _, c := range comparisons[r.device] {
		if !wanted.MatchString(c.Title) || c.real && r.cloud == "" || c.avx2 && !cpu.X86.HasAVX512F {
			continue
		}
		measured, err := r.medianRound(ctx, c)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.Title, err))
			continue
		}
		log.Printf("%s: %.1f×", c.Title, measured.ratio())
		rows = append(rows, measured)
	}
	if rows == nil && failures == nil {
		failures = fmt.Errorf("no row for the device %q matches", r.device)
	}
	return rows, failures
}

// medianRound lets the sides take turns, since a busy host can slow either for seconds on end.
func (r runner) medianRound(ctx context.Context, c comparison) (_ row, err error) {
	rounds := make([]row, max(1, r.rounds))
	for i := range rounds {
		if rounds[i], err = r.run(ctx, c); err != nil {
			return row{}, err
		}
	}
	slices.SortFunc(rounds, func(a, b row) int { return cmp.Compare(a.ratio(), b.ratio()) })
	return rounds[(len(rounds)-1)/2], nil
}

// run gives each side a process of its own, so that neither shares threads or peak memory with the other.
func (r runner) run(ctx context.Context, c comparison) (row, error) {
	shared := strings.Fields(fmt.Sprintf("%s --n %d --batch %d --k %d --dim %d --device %s",
		c.job.Job, c.job.N, c.job.Batch, c.job.K, c.job.Dim, r.device))
	if c.real {
		c.job.File = r.cloud
		shared = append(shared, "--file", r.cloud)
	}
	theirs := append([]string{r.script}, shared...)
	if r.compile {
		theirs = append(theirs, "--compile")
	}
	if c.real && !c.job.WholeFile() {
		input, err := saveInput(ctx, c.job)
		defer os.Remove(input)
		if err != nil {
			return row{}, err
		}
		theirs = append(theirs, "--input", input)
	}
	ours := append([]string{"bench", "--json"}, shared...)
	if c.tf32 {
		ours = append(ours, "--tf32")
	}
	measured := row{comparison: c}
	if err := c.decode(ctx, &measured.Ours, r.polder, ours); err != nil {
		return row{}, err
	}
	err := c.decode(ctx, &measured.Theirs, r.python, theirs)
	return measured, err
}

func (c comparison) decode(ctx context.Context, result any, program string, args []string) error {
	command := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	if c.avx2 {
		command.Env = append(os.Environ(), avx2Environment...)
	}
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, &stderr)
	}
	return json.Unmarshal(output, result)
}

func saveInput(ctx context.Context, job bench.Options) (path string, err error) {
	cpu, err := csrc.OpenCPU()
	if err != nil {
		return "", err
	}
	defer cpu.Close()
	values, err := bench.Input(ctx, cpu, job)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "polder-bench-*.f32")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(binary.Write(file, binary.NativeEndian, values), file.Close())
}
