package spool

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/polder/polder/internal/quantity"
)

// extent is a piece of one bucket on disk: a link to the bucket's previous extent, and then records. Chaining them
// there keeps memory from growing with the number of spills.
type extent struct{ offset, size int64 }

const (
	linkBytes   = 16
	bufferBytes = 256 << 10
)

type disk struct {
	dir      string
	expected int64 // bytes
	file     *os.File
	writer   *bufio.Writer
	size     int64
}

// open makes the file and takes its name away at once, so that nothing is left behind even after kill -9.
func (d *disk) open() error {
	if d.file != nil {
		return nil
	}
	file, err := os.CreateTemp(d.dir, ".polder-spool-")
	if err != nil {
		return d.explain(err)
	}
	var stats syscall.Statfs_t
	if err = os.Remove(file.Name()); err == nil && syscall.Fstatfs(int(file.Fd()), &stats) == nil && stats.Blocks > 0 {
		if free := int64(stats.Bavail) * int64(stats.Bsize); free < d.expected { //nolint:unconvert // Bsize differs by platform
			err = fmt.Errorf("%v is needed and %v is free: %w",
				quantity.Bytes(d.expected), quantity.Bytes(max(free, 1)), syscall.ENOSPC)
		}
	}
	if err != nil {
		file.Close()
		return d.explain(err)
	}
	d.file = file
	return nil
}

func (d *disk) explain(err error) error {
	if failure, ok := err.(*os.PathError); ok { //nolint:errorlint // only the file's own, meaningless name is dropped
		err = failure.Err
	}
	return fmt.Errorf("temporary space in %s: %w; choose another --temp-dir", d.dir, err)
}

// append writes pages as one extent. The writer keeps its first error for flush.
func (d *disk) append(previous extent, pages [][]byte) extent {
	if d.writer == nil {
		d.writer = bufio.NewWriterSize(d.file, bufferBytes)
	}
	link := binary.LittleEndian.AppendUint64(d.writer.AvailableBuffer(), uint64(previous.offset))
	_, _ = d.writer.Write(binary.LittleEndian.AppendUint64(link, uint64(previous.size)))
	written := extent{d.size, linkBytes}
	for _, page := range pages {
		_, _ = d.writer.Write(page)
		written.size += int64(len(page))
	}
	d.size += written.size
	return written
}

func (d *disk) flush() error {
	writer := d.writer
	d.writer = nil
	if writer == nil {
		return nil
	}
	if err := writer.Flush(); err != nil {
		return d.explain(err)
	}
	return nil
}

var readBuffers = sync.Pool{New: func() any { return new([linkBytes + bufferBytes]byte) }}

func (d *disk) read(newest extent, recordSize int, visit func([]byte) error) error {
	if newest.size == 0 {
		return nil
	}
	buffer := readBuffers.Get().(*[linkBytes + bufferBytes]byte)
	defer readBuffers.Put(buffer)
	run := int64(bufferBytes - bufferBytes%recordSize)
	for next := newest; next.size > 0; {
		at, end, link := next.offset, next.offset+next.size, int64(linkBytes)
		for ; at < end; link = 0 {
			data := buffer[:min(link+run, end-at)]
			if _, err := d.file.ReadAt(data, at); err != nil {
				return d.explain(err)
			}
			if link > 0 {
				next = extent{int64(binary.LittleEndian.Uint64(data)), int64(binary.LittleEndian.Uint64(data[8:]))}
			}
			if err := visit(data[link:]); err != nil {
				return err
			}
			at += int64(len(data))
		}
	}
	return nil
}

func (d *disk) close() {
	if d.file != nil {
		d.file.Close()
		d.file = nil
	}
}
