// Package gpumem keeps a card from running out of memory: before each allocation it asks NVML what is free.
package gpumem

import (
	"math"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/polder/polder/csrc"
)

// headroom stays free for the driver, which loads kernels and grows its own pools while we run.
const headroom = 256 << 20

// Memory is a card's memory as one source reports it.
type Memory struct {
	Free, Total int64
	Source      string // "NVML" or "the CUDA runtime"
}

// Without a driver, any NVML call after a failed Init kills the process. It is never shut down, since a guard may
// ask at any time.
var nvmlReady = sync.OnceValue(func() bool { return nvml.Init() == nvml.SUCCESS })

// Read asks NVML about this very card, or the CUDA runtime when NVML cannot say. NVML numbers cards in its own way and
// ignores CUDA_VISIBLE_DEVICES, so only the UUID identifies one.
func Read(card *csrc.Device) (Memory, error) {
	if nvmlReady() {
		if handle, status := nvml.DeviceGetHandleByUUID(card.UUID()); status == nvml.SUCCESS {
			if memory, status := handle.GetMemoryInfo(); status == nvml.SUCCESS {
				return Memory{int64(memory.Free), int64(memory.Total), "NVML"}, nil
			}
		}
	}
	free, total, err := card.RuntimeMemory()
	return Memory{free, total, "the CUDA runtime"}, err
}

// Guard holds the card's allocations to what is free, less headroom, and all that it holds to `limit` unless that
// is 0.
func Guard(card *csrc.Device, limit int64) {
	card.SetBudget(func(held int64) int64 {
		room := int64(math.MaxInt64)
		// A card that cannot say is broken, and the allocation itself will name the fault.
		if memory, err := Read(card); err == nil {
			room = memory.Free - headroom
		}
		if limit > 0 {
			room = min(room, limit-held)
		}
		return room
	})
}
