package device

import (
	"context"
	"fmt"
	"strings"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/gpumem"
)

// Survey is what this machine can compute on.
type Survey struct {
	Devices []Health `json:"devices"`
	Library string   `json:"cuda_library,omitempty"`
	NoGPU   string   `json:"no_gpu,omitempty"` // why there is no card, when there is none
}

// Health is one device's result in the operator suite.
type Health struct {
	Name         string   `json:"name"`
	UUID         string   `json:"uuid,omitempty"`
	FreeBytes    int64    `json:"free_bytes,omitempty"`
	TotalBytes   int64    `json:"total_bytes,omitempty"`
	MemorySource string   `json:"memory_source,omitempty"`
	Cases        int      `json:"cases"`
	Failures     []string `json:"failures,omitempty"`
}

// Examine runs the operator suite on the CPU and on every card. A fault in a device is part of the result; the
// only error is the context's.
func Examine(ctx context.Context, tf32 bool) (Survey, error) {
	survey := Survey{Devices: []Health{examine("cpu", csrc.OpenCPU)}}
	library, count, err := findCards()
	if err != nil {
		survey.NoGPU = err.Error()
		return survey, ctx.Err()
	}
	survey.Library = library
	for index := 0; index < count && ctx.Err() == nil; index++ {
		survey.Devices = append(survey.Devices, examine(fmt.Sprint("cuda:", index), func() (*csrc.Device, error) {
			return csrc.OpenCUDA(library, index, tf32)
		}))
	}
	return survey, ctx.Err()
}

func examine(name string, open func() (*csrc.Device, error)) Health {
	d, err := open()
	if err != nil {
		return Health{Name: name, Failures: []string{err.Error()}}
	}
	defer d.Close()
	health := Health{Name: d.String(), UUID: d.UUID()}
	if d.IsGPU() {
		if memory, err := gpumem.Read(d); err == nil {
			health.FreeBytes, health.TotalBytes, health.MemorySource = memory.Free, memory.Total, memory.Source
		}
	}
	if health.Cases, err = d.RunSuite(0); err != nil {
		health.Failures = strings.Split(err.Error(), "\n")
	}
	return health
}
