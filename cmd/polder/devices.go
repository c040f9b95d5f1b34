package main

import (
	"github.com/urfave/cli/v2"
)

func deviceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "device", Value: "auto", Usage: "run on `DEVICE`: auto, cpu, cuda (every card) or cuda:N"},
		&cli.UintFlag{Name: "threads", DefaultText: "all cores", Usage: "use at most `N` processor threads"},
		sizeFlag("max-gpu-memory", "use at most `SIZE` on each GPU, such as 6GiB, in place of what is free", 0),
		&cli.BoolFlag{Name: "tf32", Usage: "let a GPU multiply in TF32, which is faster and less exact than float32"},
	}
}
