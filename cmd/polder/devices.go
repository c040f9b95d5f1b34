package main

import (
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/device"
)

func deviceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "device", Value: "auto", Usage: "run on `DEVICE`: auto, cpu, cuda (every card) or cuda:N"},
		&cli.UintFlag{Name: "threads", DefaultText: "all cores", Usage: "use at most `N` processor threads"},
		sizeFlag("max-gpu-memory", "use at most `SIZE` on each GPU, such as 6GiB, in place of what is free", 0),
		&cli.BoolFlag{Name: "tf32", Usage: "let a GPU multiply in TF32, which is faster and less exact than float32"},
	}
}

// chooseDevices applies deviceFlags and says what it took. With oneCard it leaves any other cards alone.
func chooseDevices(c *cli.Context, oneCard bool) (device.Choice, error) {
	choice, err := openDevices(c, oneCard)
	if err == nil {
		notef(c, "%s", choice.Note)
	}
	return choice, err
}

func openDevices(c *cli.Context, oneCard bool) (device.Choice, error) {
	if threads := c.Uint("threads"); threads > 0 {
		runtime.GOMAXPROCS(int(min(threads, 1024)))
	}
	return device.Choose(c.Context, c.String("device"), device.Options{
		MaxGPUMemory: sizeOf(c, "max-gpu-memory"), TF32: c.Bool("tf32"), OneCard: oneCard,
	})
}
