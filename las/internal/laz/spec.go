// Package laz is the LAZ codec.
package laz

import (
	"errors"
	"io"
)

type Fields uint16

const (
	XY Fields = 1 << iota
	Z
	Class
	Flags
	Intensity
	ScanAngle
	UserData
	Source
	GPSTime
	RGB
	NIR
	Wave
	Extra
)
const VariableChunks = 1<<32 - 1
const TablePointerSize = 8

var ErrDamaged = errors.New("damaged")
var errPending = errors.New("LAZ is not supported yet; use .las")

type Spec struct {
	ChunkSize   uint32
	IndexOffset int64
}
type Chunk struct{ Offset, Size, Points int64 }
type Decoder struct{}

func ParseSpec([]byte, uint8, int) (*Spec, error) { return nil, errPending }
func NewSpec(uint8, int, uint32) (*Spec, error)   { return nil, errPending }
func (*Spec) Bytes() []byte                       { return nil }
func (*Spec) Patchable() bool                     { return false }
func (*Spec) Encode([]byte) []byte                { return nil }
func (*Spec) EncodeTable([]Chunk) []byte          { return nil }
func (*Spec) Patch(*Spec, []byte, []byte, func(int) bool) ([]byte, error) {
	return nil, errPending
}
func (*Spec) ReadTable(io.ReaderAt, int64, int64, int64, int64) ([]Chunk, int64, error) {
	return nil, 0, errPending
}
func (*Spec) NewDecoder(io.ReaderAt, Chunk, Fields) *Decoder { return nil }
func (*Decoder) Decode([]byte) error                         { return errPending }
