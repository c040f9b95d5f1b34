package learn

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
)

// A stored forest is little-endian, with counts as unsigned varints:
//
//	version byte; slope, offset and threshold as float64
//	feature count; per feature, a count and its cuts in use as float32
//	tree count; per node in preorder, either 0 and a vote byte,
//	    or the feature plus one and a byte that picks its cut
//	CRC-32 of all the above
//
// Preorder needs no child links, so no file can describe a cycle.
const forestVersion = 1

// MarshalBinary stores the forest in two or three bytes a node.
func (f *Forest) MarshalBinary() ([]byte, error) {
	cuts := make([][]float32, f.features)
	for _, t := range f.trees {
		for _, n := range t {
			if n.isLeaf() {
				continue
			}
			if at, found := slices.BinarySearch(cuts[n.feature], n.value); !found {
				cuts[n.feature] = slices.Insert(cuts[n.feature], at, n.value)
			}
		}
	}
	data, err := binary.Append([]byte{forestVersion}, binary.LittleEndian, f.Calibration)
	if err != nil {
		return nil, err
	}
	data = binary.AppendUvarint(data, uint64(f.features))
	for _, list := range cuts {
		data = binary.AppendUvarint(data, uint64(len(list)))
		for _, cut := range list {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(cut))
		}
	}
	data = binary.AppendUvarint(data, uint64(len(f.trees)))
	for _, t := range f.trees {
		for _, n := range t {
			if n.isLeaf() {
				data = append(data, 0, byte(n.value))
				continue
			}
			cut, _ := slices.BinarySearch(cuts[n.feature], n.value)
			data = append(binary.AppendUvarint(data, uint64(n.feature)+1), byte(cut))
		}
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

// UnmarshalBinary loads a stored forest, and refuses a damaged one.
func (f *Forest) UnmarshalBinary(data []byte) error {
	end := len(data) - crc32.Size
	if end < 1 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return errors.New("learn: the stored forest is damaged: its checksum is wrong")
	}
	if data[0] != forestVersion {
		return fmt.Errorf("learn: the stored forest has format %d, but this release reads %d; upgrade Polder", data[0], forestVersion)
	}
	r := forestReader{data: data[1:end]}
	loaded := r.forest()
	if r.err != nil {
		return fmt.Errorf("learn: the stored forest is damaged: %w", r.err)
	}
	*f = loaded
	return nil
}

// forestReader gives zeros after its first error.
type forestReader struct {
	data []byte
	cuts [][]float32
	err  error
}

func (r *forestReader) require(ok bool, fault string) bool {
	if !ok && r.err == nil {
		r.err = errors.New(fault)
	}
	return r.err == nil
}

func (r *forestReader) next(size int) []byte {
	if !r.require(size <= len(r.data), "it ends early") {
		return make([]byte, size)
	}
	head := r.data[:size]
	r.data = r.data[size:]
	return head
}

func (r *forestReader) number(limit int) int {
	v, size := binary.Uvarint(r.data)
	if !r.require(size > 0 && v <= uint64(limit), "a count is out of range") {
		return 0
	}
	r.next(size)
	return int(v)
}

func (r *forestReader) forest() (f Forest) {
	_, err := binary.Decode(r.next(binary.Size(f.Calibration)), binary.LittleEndian, &f.Calibration)
	r.err = cmp.Or(r.err, err, f.Calibration.validate())
	f.features = r.number(len(r.data))
	r.cuts = make([][]float32, f.features)
	for feature := range r.cuts {
		for range r.number(maxCuts) {
			cut := math.Float32frombits(binary.LittleEndian.Uint32(r.next(4)))
			r.require(!math.IsNaN(float64(cut)), "a cut is not a number")
			r.cuts[feature] = append(r.cuts[feature], cut)
		}
	}
	for range r.number(len(r.data) / 2) {
		f.trees = append(f.trees, r.subtree(nil, 0))
	}
	r.require(len(f.trees) > 0 && f.features > 0, "it has no trees or no features")
	r.require(len(r.data) == 0, "bytes follow its last tree")
	return f
}

func (r *forestReader) subtree(t tree, depth int) tree {
	feature := r.number(len(r.cuts)) - 1
	pick := r.next(1)[0]
	at := len(t)
	t = append(t, leaf(at, float32(pick)))
	if feature < 0 || !r.require(int(pick) < len(r.cuts[feature]), "a node names a missing cut") ||
		!r.require(depth < maxTreeDepth, "a tree is too deep") {
		return t
	}
	t = r.subtree(t, depth+1)
	t[at] = node{next: [2]int32{int32(at + 1), int32(len(t))}, feature: int32(feature), value: r.cuts[feature][pick]}
	return r.subtree(t, depth+1)
}
