// Package slurm writes and submits a job array in which each task runs one shard of a command.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
)

// Job is a job array. Empty and zero resources are left to the cluster.
type Job struct {
	Folder  string   // where the command runs
	Command []string // the program and its flags; each task adds --shard and --threads
	Files   []string

	Tasks, AtOnce int
	CPUs          int
	MemoryBytes   int64
	GPUs          string // for each task, such as "1" or "a100:2"
	Time          string
	Partition     string
	Account       string
	Extra         []string // further options for sbatch, such as "--qos=long"
}

var (
	plainWord   = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)
	extraOption = regexp.MustCompile(`^-[^\x00-\x1f]+$`)
	gpuCount    = regexp.MustCompile(`^([\w.-]+:)?[1-9][0-9]*$`)
)

// Script returns the batch script. No file name enters an #SBATCH line, where Slurm has its own rules for quoting.
func (j Job) Script() (string, error) {
	if j.Tasks < 1 || j.CPUs < 1 {
		return "", errors.New("--tasks and --cpus must be at least 1")
	}
	array := fmt.Sprintf("0-%d", j.Tasks-1)
	if j.AtOnce > 0 {
		array += fmt.Sprintf("%%%d", j.AtOnce)
	}
	options := []string{
		"--job-name=polder", "--array=" + array, "--ntasks=1", fmt.Sprintf("--cpus-per-task=%d", j.CPUs),
		fmt.Sprintf("--mem=%dM", j.MemoryBytes>>20), "--requeue", "--output=polder-%A_%a.log", "--open-mode=append",
	}
	if j.GPUs != "" {
		if !gpuCount.MatchString(j.GPUs) {
			return "", fmt.Errorf("--gpus %q: give a number, or a kind and a number as in a100:2", j.GPUs)
		}
		options = append(options, "--gres=gpu:"+j.GPUs)
	}
	for _, option := range [][2]string{{"--time", j.Time}, {"--partition", j.Partition}, {"--account", j.Account}} {
		if name, value := option[0], option[1]; plainWord.MatchString(value) {
			options = append(options, name+"="+value)
		} else if value != "" {
			return "", fmt.Errorf("%s %q: Slurm takes no such value", name, value)
		}
	}
	for _, option := range j.Extra {
		if !extraOption.MatchString(option) {
			return "", fmt.Errorf("--sbatch %q: give one option on one line, as in --sbatch=--qos=long", option)
		}
	}

	var script strings.Builder
	script.WriteString("#!/bin/sh\n")
	for _, option := range append(options, j.Extra...) {
		fmt.Fprintf(&script, "#SBATCH %s\n", option)
	}
	fmt.Fprintf(&script, "cd %s || exit\nexec", quote(j.Folder))
	for _, word := range j.Command {
		script.WriteString(" " + quote(word))
	}
	// The count is written out, so that resubmitting some of the tasks gives each the same tiles as before.
	fmt.Fprintf(&script, " \\\n  --threads=%d --shard=\"$SLURM_ARRAY_TASK_ID/%d\" --", j.CPUs, j.Tasks)
	for _, file := range j.Files {
		script.WriteString(" \\\n  " + quote(file))
	}
	return script.String() + "\n", nil
}

func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Submit hands a script to sbatch and returns the job's number.
func Submit(ctx context.Context, script string) (id string, err error) {
	var complaints bytes.Buffer
	sbatch := exec.CommandContext(ctx, "sbatch", "--parsable")
	sbatch.Stdin, sbatch.Stderr = strings.NewReader(script), &complaints
	out, err := sbatch.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("sbatch is not on the PATH; run this on a cluster's login node, or see the script with --dry-run")
	}
	if err != nil {
		return "", fmt.Errorf("sbatch refused the job (%w): %s", err, strings.Join(strings.Fields(complaints.String()), " "))
	}
	id, _, _ = strings.Cut(strings.TrimSpace(string(out)), ";") // the cluster's name may follow
	return id, nil
}
