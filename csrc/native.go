// Package csrc is Polder's native core: DGCNN's forward and backward passes and exact k-NN, on the CPU or on a
// CUDA card. Most programs want package classify, dgcnn or knn, and use only [Device] from here.
//
// A [Device] and a [Network] are safe for concurrent use. A [Session] is one caller's memory and threads: calls on
// it take turns. Results repeat bit for bit for one build on one kind of processor, whatever the thread count.
package csrc

/*
#cgo CXXFLAGS: -std=c++17 -O3 -g0 -Wall -Wextra
#cgo linux LDFLAGS: -ldl -lpthread
#include "polder.h"
*/
import "C"

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"unsafe"
)

var (
	// ErrClosed is returned by any use of a device, network or session after Close.
	ErrClosed = errors.New("used after Close")
	// ErrOutOfMemory is wrapped by the error for work that does not fit a device.
	ErrOutOfMemory = errors.New("out of memory")

	errNoDevice = errors.New("the device is nil")
)

type memoryError string

func (e memoryError) Error() string { return string(e) }
func (memoryError) Unwrap() error   { return ErrOutOfMemory }

// call runs one native function and turns its status into an error.
func call(native func(*C.polder_status)) error {
	var status C.polder_status
	native(&status)
	message := strings.TrimSpace(C.GoString(&status.message[0]))
	switch status.code {
	case C.POLDER_OK:
		return nil
	case C.POLDER_OUT_OF_MEMORY:
		return memoryError(message)
	case C.POLDER_CANCELLED:
		return context.Canceled
	default:
		return errors.New(message)
	}
}

func cString(s string) *C.char { return (*C.char)(unsafe.Pointer(&append([]byte(s), 0)[0])) }

func cBool(b bool) C.int32_t {
	if b {
		return 1
	}
	return 0
}

// An empty slice gives a null pointer, which the core reads as "absent".
func address[T any](values []T) unsafe.Pointer {
	if len(values) == 0 {
		return nil
	}
	return unsafe.Pointer(&values[0])
}

func cFloats(values []float32) *C.float { return (*C.float)(address(values)) }
func cInts(values []int32) *C.int32_t   { return (*C.int32_t)(address(values)) }

// nativeWork is a call that returns the bytes it needs, and does only that when dry.
type nativeWork func(status *C.polder_status, session *C.polder_session, dry C.int32_t) C.int64_t

func defaultThreads(threads int) int {
	if threads <= 0 {
		return runtime.GOMAXPROCS(0)
	}
	return min(threads, maxThreads)
}
