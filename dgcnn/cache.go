package dgcnn

import (
	"fmt"
	"os"
	"slices"
	"unsafe"

	"github.com/polder/polder/internal/prepare"
)

// cache keeps training data on disk, at 16 bytes a point. Reads are safe for concurrent use.
type cache struct {
	file   *os.File
	points int64
}

// run is a range of points in the cache.
type run struct {
	first int64
	count int
}

const packedBytes = int64(unsafe.Sizeof(prepare.Packed{}))

// newCache makes a file without a name, so that nothing is left behind however the program ends.
func newCache(folder string) (*cache, error) {
	file, err := os.CreateTemp(folder, ".polder-cache-")
	if err != nil {
		return nil, fmt.Errorf("cannot make the cache of training data: %w", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return &cache{file: file}, nil
}

func (c *cache) Close() error { return c.file.Close() }

// The cache never outlives the process, so it can hold points just as memory does.
func bytesOf(points []prepare.Packed) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(points))), int64(len(points))*packedBytes)
}

func (c *cache) write(points []prepare.Packed) (run, error) {
	if _, err := c.file.Write(bytesOf(points)); err != nil {
		return run{}, fmt.Errorf("cannot cache the training data, which takes about 17 bytes a point; choose another --temp-dir: %w", err)
	}
	r := run{c.points, len(points)}
	c.points += int64(len(points))
	return r, nil
}

// read returns the points of the runs, in the memory of `buffer` if it is large enough.
func (c *cache) read(buffer []prepare.Packed, runs ...run) ([]prepare.Packed, error) {
	buffer = buffer[:0]
	for _, r := range runs {
		end := len(buffer)
		buffer = slices.Grow(buffer, r.count)[:end+r.count]
		if _, err := c.file.ReadAt(bytesOf(buffer[end:]), r.first*packedBytes); err != nil {
			return nil, fmt.Errorf("cannot read the cache of training data: %w", err)
		}
	}
	return buffer, nil
}
