package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/internal/slurm"
)

func init() { register(slurmCommand) }

// A task's memory beyond the cap: the GPU driver and cuBLAS live outside it.
const (
	spareBytes = 256 << 20
	cudaBytes  = 2 << 30
)

func slurmCommand() *cli.Command {
	return &cli.Command{
		Name:      "slurm",
		Usage:     "classify tiles as a Slurm job array",
		UsageText: "polder slurm IN... -o FOLDER [FLAG...]",
		Description: "Each task runs this binary's classify on one shard, with the flags given here. Submit the same command\n" +
			"again to finish what failed or ran out of time.",
		Flags: slices.Concat([]cli.Flag{
			&cli.IntFlag{Name: "tasks", Value: 100, Usage: "spread the tiles over at most `N` tasks"},
			&cli.IntFlag{Name: "at-once", DefaultText: "no limit", Usage: "run at most `N` tasks at a time"},
			&cli.IntFlag{Name: "cpus", Aliases: []string{"threads"}, Value: 4, Usage: "give each task `N` cores"},
			&cli.StringFlag{Name: "gpus", Usage: "give each task `N` GPUs, or KIND:N"},
			&cli.StringFlag{Name: "time", Usage: "give each task at most `TIME`, such as 4:00:00"},
			&cli.StringFlag{Name: "partition", Usage: "submit to the partition `NAME`"},
			&cli.StringFlag{Name: "account", Usage: "charge the account `NAME`"},
			&cli.StringSliceFlag{Name: "sbatch", Usage: "add any other `OPTION` of sbatch, as in --sbatch=--qos=long"},
			&cli.BoolFlag{Name: "dry-run", Usage: "print the script, and submit nothing"},
			jsonFlag(),
		}, taskFlags()),
		Action: runSlurm,
	}
}

// taskFlags are handed on as they were given.
func taskFlags() []cli.Flag {
	return slices.DeleteFunc(classifyFlags(), func(flag cli.Flag) bool { return flag.Names()[0] == "threads" })
}

func runSlurm(c *cli.Context) error {
	job, tiles, err := slurmJobOf(c)
	if err != nil {
		return err
	}
	script, err := job.Script()
	if err != nil {
		return usageErrorf(c, "%w", err)
	}
	id := ""
	if !c.Bool("dry-run") {
		if id, err = slurm.Submit(c.Context, script); err != nil {
			return err
		}
		notef(c, "submitted job %s: %d tiles in %d tasks, which log to polder-%s_*.log", id, tiles, job.Tasks, id)
	}
	if c.Bool("json") {
		return printJSON(c, map[string]any{"job_id": id, "tiles": tiles, "tasks": job.Tasks, "script": script})
	}
	if c.Bool("dry-run") {
		_, err = fmt.Fprint(c.App.Writer, script)
	}
	return err
}

// slurmJobOf checks here what every task would otherwise fail on, after its wait in the queue.
func slurmJobOf(c *cli.Context) (job slurm.Job, tiles int, err error) {
	if list, err := os.Stat(c.String("list")); err == nil && !list.Mode().IsRegular() {
		return job, 0, usageErrorf(c, "--list must be a file that the tasks can read too")
	}
	work, err := classifyJobOf(c)
	if err != nil {
		return job, 0, err
	}
	if tiles, err = classify.CountTiles(work.inputs, work.output, work.tiles); err != nil {
		return job, 0, err
	}
	job = slurm.Job{
		Files: c.Args().Slice(), Tasks: min(c.Int("tasks"), tiles), AtOnce: c.Int("at-once"), CPUs: c.Int("cpus"),
		MemoryBytes: sizeOf(c, "max-memory") + spareBytes,
		Time:        c.String("time"), Partition: c.String("partition"), Account: c.String("account"), Extra: c.StringSlice("sbatch"),
	}
	if job.Folder, err = os.Getwd(); err != nil {
		return job, 0, err
	}
	self, err := os.Executable()
	job.Command = slices.Concat([]string{self, "classify"}, givenFlags(c, taskFlags()))
	if gpus := c.String("gpus"); gpus != "" && gpus != "0" {
		job.GPUs, job.MemoryBytes = gpus, job.MemoryBytes+cudaBytes
		if !c.IsSet("device") {
			job.Command = append(job.Command, "--device=cuda") // a broken GPU should fail the task, not slow it down
		}
	} else if !c.IsSet("device") {
		job.Command = append(job.Command, "--device=cpu") // a GPU on the node is somebody else's
	}
	return job, tiles, err
}

func givenFlags(c *cli.Context, flags []cli.Flag) (words []string) {
	for _, flag := range flags {
		name := flag.Names()[0]
		if _, repeats := flag.(*cli.StringSliceFlag); repeats {
			for _, value := range c.StringSlice(name) {
				words = append(words, "--"+name+"="+value)
			}
		} else if c.IsSet(name) {
			words = append(words, "--"+name+"="+c.String(name))
		}
	}
	return words
}
