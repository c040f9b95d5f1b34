// Command user stands for another module that links Polder.
package main

import (
	"context"
	"log"
	"os"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/csrc"
)

func main() {
	ctx := context.Background()
	cpu, err := csrc.OpenCPU()
	if err != nil {
		log.Fatal(err)
	}
	classifier, err := classify.New(ctx, classify.Options{Devices: []*csrc.Device{cpu}})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := classifier.File(ctx, os.Args[1], os.Args[2], classify.FileOptions{}); err != nil {
		log.Fatal(err)
	}
}
