package csrc

// #include "polder.h"
import "C"

import (
	"fmt"
	"os"
	"sync"
)

// InstructionSetVariable names the environment variable that holds the CPU to "avx512", "avx2" or "baseline".
const InstructionSetVariable = "POLDER_CPU"

// Device is a CPU or one CUDA card.
type Device struct {
	name, uuid                string
	index                     int // -1 for a CPU
	contextBytes, streamBytes int64
	tf32                      bool

	// Calls hold `turn` shared. Close holds it alone, as does a call that needs the other sessions' memory.
	turn   sync.RWMutex
	handle sync.Mutex // also held to change `native`, for a Budget, which runs during a turn
	native *C.polder_device

	mu       sync.Mutex // guards the rest
	sessions map[*Session]struct{}
	networks map[*Network]struct{}
	budget   Budget
	held     int64
}

// OpenCPU opens the CPU with the widest vectors that it has, or those that [InstructionSetVariable] names.
func OpenCPU() (*Device, error) {
	return open(-1, func(status *C.polder_status) *C.polder_device {
		return C.polder_open_cpu(status, cString(os.Getenv(InstructionSetVariable)))
	})
}

// CountCUDA returns how many cards the CUDA back end in the shared library at this path can see.
func CountCUDA(library string) (count int, err error) {
	err = call(func(status *C.polder_status) { count = int(C.polder_count_cuda(status, cString(library))) })
	return count, err
}

// OpenCUDA opens one card. With tf32, matrix products may round their inputs to 10 bits. Package device finds the
// library, checks the card and guards its memory: prefer it to this.
func OpenCUDA(library string, index int, tf32 bool) (*Device, error) {
	if err := checkRange("the card's index", index, 0, 1<<16); err != nil {
		return nil, err
	}
	return open(index, func(status *C.polder_status) *C.polder_device {
		return C.polder_open_cuda(status, cString(library), C.int32_t(index), cBool(tf32))
	})
}

func open(index int, native func(*C.polder_status) *C.polder_device) (*Device, error) {
	d := &Device{index: index, sessions: map[*Session]struct{}{}, networks: map[*Network]struct{}{}}
	var info C.polder_device_info
	if err := call(func(status *C.polder_status) {
		if d.native = native(status); d.native != nil {
			C.polder_describe(status, d.native, &info)
		}
	}); err != nil {
		C.polder_close_device(d.native)
		return nil, err
	}
	d.name, d.uuid = C.GoString(&info.name[0]), C.GoString(&info.uuid[0])
	d.contextBytes, d.streamBytes = int64(info.context_bytes), int64(info.stream_bytes)
	d.held, d.tf32 = d.contextBytes, info.tf32 != 0
	return d, nil
}

// IsGPU reports whether the device is a CUDA card.
func (d *Device) IsGPU() bool { return d.index >= 0 }

// Name returns the card's model, or the CPU's instruction set.
func (d *Device) Name() string { return d.name }

// UUID returns a card's identity as NVML spells it, and "" for a CPU.
func (d *Device) UUID() string { return d.uuid }

// TF32 reports whether matrix products round their inputs to 10 bits.
func (d *Device) TF32() bool { return d.tf32 }

// String returns "cpu (avx512)" or "cuda:0 (NVIDIA H100 PCIe)".
func (d *Device) String() string {
	if d.IsGPU() {
		return fmt.Sprintf("cuda:%d (%s)", d.index, d.name)
	}
	return fmt.Sprintf("cpu (%s)", d.name)
}

// BatchPoints returns how many points are worth putting into one batch for prediction.
func (d *Device) BatchPoints() int {
	if d.IsGPU() {
		return 1 << 17
	}
	return 1 << 11
}

// use runs a native call that needs the device to stay open.
func (d *Device) use(native func(*C.polder_status)) error {
	return d.whileOpen(func() error { return call(native) })
}

func (d *Device) whileOpen(work func() error) error {
	if d == nil {
		return errNoDevice
	}
	d.turn.RLock()
	defer d.turn.RUnlock()
	if d.native == nil {
		return fmt.Errorf("the device was %w", ErrClosed)
	}
	return work()
}

// RunSuite checks every operation against a plain float64 version, and returns the number of cases.
func (d *Device) RunSuite(threads int) (cases int, err error) {
	err = d.use(func(status *C.polder_status) {
		cases = int(C.polder_run_suite(status, d.native, C.int32_t(defaultThreads(threads))))
	})
	return cases, err
}

// CorePeak measures the float32 multiply-adds a second that one core sustains. Only a CPU has one.
func (d *Device) CorePeak() (peak float64, err error) {
	err = d.use(func(status *C.polder_status) { peak = float64(C.polder_cpu_peak(status, cString(d.name))) })
	return peak, err
}

// Close waits for calls in progress, then frees the device with its networks and sessions.
func (d *Device) Close() error {
	d.turn.Lock()
	defer d.turn.Unlock()
	for session := range d.sessions {
		session.free()
	}
	for network := range d.networks {
		network.free()
	}
	d.handle.Lock()
	defer d.handle.Unlock()
	C.polder_close_device(d.native)
	d.native = nil
	return nil
}
