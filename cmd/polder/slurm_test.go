package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// awkwardName is a folder name that a shell or Slurm would act on.
const awkwardName = "a b'\"$(touch oops)`touch oops`;%j\n#SBATCH --hold"

func TestTheSlurmScriptRunsEachShard(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTileRow(t, awkwardName, 3, 20)
	options := []string{"--preserve", "9", "--preserve", "6", "--max-memory", "1.5G", "--probabilities", "--", awkwardName}
	mustRun(t, append([]string{"classify", "-o", "direct"}, options...)...)
	script := mustRun(t, append([]string{"slurm", "-o", "array", "--dry-run", "--tasks", "2"}, options...)...).stdout
	if _, err := os.Stat("array"); err == nil {
		t.Error("a dry run made the output folder")
	}
	for _, task := range []string{"0", "1"} {
		shell := exec.Command("sh", "-c", script)
		shell.Dir, shell.Env = "/", append(polderProcess(t).Env, "SLURM_ARRAY_TASK_ID="+task)
		if out, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%s\n%s", err, out, script)
		}
	}
	checkOutputs(t, "array", "direct", true)
	if _, err := os.Stat("oops"); err == nil {
		t.Error("a file name was run as a command")
	}
}

func TestSlurmResources(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTileRow(t, "in", 3, 5)
	base := []string{"slurm", "in", "-o", "out", "--dry-run"}
	script := mustRun(t, append(base, "--gpus", "a100:2", "--time", "1-2:00:00", "--partition", "gpu", "--at-once", "2", "--sbatch=--qos=long")...).stdout
	for _, want := range []string{"--array=0-2%2\n", "--gres=gpu:a100:2\n", "--time=1-2:00:00\n", "--partition=gpu\n", "--qos=long\n", "--device=cuda"} {
		if !strings.Contains(script, want) {
			t.Errorf("%q is missing from:\n%s", want, script)
		}
	}
	for flag, value := range map[string]string{"--time": "1\nreboot", "--gpus": "-1", "--sbatch": "reboot", "--tasks": "0", "--context": "nowhere"} {
		mustFail(t, flag, append(base, flag, value)...)
	}
}
