package laz

import (
	"errors"
	"io"
)

// TablePointerSize is the size of the offset of the chunk table, which precedes the first chunk.
const TablePointerSize = 8

const (
	tableHeadSize = 8 // a version, always 0, and the number of chunks
	// Even a point that repeats the last costs some hundredths of a bit.
	maxPointsPerByte = 4096
)

// Chunk is a run of points that can be decoded on its own.
type Chunk struct {
	Offset, Size int64 // in the file, in bytes
	Points       int64
}

// codeEntry codes a chunk's numbers by their differences from the previous chunk's.
func (s *Spec) codeEntry(c *coder, n *integer, previous, chunk Chunk) (Chunk, error) {
	if err := c.reserve(worstCase(2, 4)); err != nil {
		return chunk, err
	}
	if s.ChunkSize == VariableChunks {
		chunk.Points = int64(uint32(n.code32(c, 0, int32(previous.Points), int32(chunk.Points))))
	}
	chunk.Size = int64(uint32(n.code32(c, 1, int32(previous.Size), int32(chunk.Size))))
	return chunk, nil
}

// EncodeTable returns the table that follows the chunks.
func (s *Spec) EncodeTable(chunks []Chunk) []byte {
	table := le.AppendUint32(make([]byte, 4), uint32(len(chunks)))
	if len(chunks) == 0 {
		return table
	}
	work := newWorkspace()
	defer work.release()
	c, n, previous := work.newEncoder(), new(integer), Chunk{}
	for _, chunk := range chunks {
		previous, _ = s.codeEntry(c, n, previous, chunk) // only decoding can fail
	}
	return append(table, c.finishEncoding()...)
}

// ReadTable finds the chunks of count points that lie in src from start up to limit at most, and where their
// table ends. It leaves out empty chunks.
func (s *Spec) ReadTable(src io.ReaderAt, fileSize, start, limit, count int64) (chunks []Chunk, end int64, err error) {
	if count == 0 && limit-start <= int64(256+8*s.length) {
		return nil, limit, nil // writers disagree on what to put here when there are no points
	}
	if count/maxPointsPerByte > limit-start {
		return nil, 0, damagef("the header claims %d points in %d bytes", count, limit-start)
	}
	if s.compressor == unchunked {
		chunks, end = []Chunk{{Offset: start, Size: limit - start, Points: count}}, limit
	} else if chunks, end, err = s.readChunks(src, fileSize, start, limit, count); err != nil {
		return nil, 0, err
	}
	total := int64(0)
	for i, chunk := range chunks {
		if chunk.Points == 0 || chunk.Points/maxPointsPerByte > chunk.Size {
			return nil, 0, damagef("chunk %d of %d claims %d points in %d bytes", i+1, len(chunks), chunk.Points, chunk.Size)
		}
		total += chunk.Points
	}
	if total != count {
		return nil, 0, damagef("the header claims %d points but the chunk table has room for %d", count, total)
	}
	return chunks, end, nil
}

// locateTable also returns where the bytes end that only serve to find the table.
func locateTable(src io.ReaderAt, fileSize, start, limit int64) (table, end int64, err error) {
	if limit-start < TablePointerSize+tableHeadSize {
		return 0, 0, Damage("the points end before their first chunk")
	}
	pointer, err := readAt(src, start, TablePointerSize)
	if err == nil && int64(le.Uint64(pointer)) == -1 { // the writer could not seek, and put the offset last
		pointer, err = readAt(src, fileSize-TablePointerSize, TablePointerSize)
		end = limit
	}
	if err != nil {
		return 0, 0, err
	}
	if table = int64(le.Uint64(pointer)); table < start+TablePointerSize || table > limit-tableHeadSize {
		return 0, 0, damagef("the chunk table is said to be at byte %d of %d", table, fileSize)
	}
	return table, end, nil
}

func (s *Spec) readChunks(src io.ReaderAt, fileSize, start, limit, count int64) ([]Chunk, int64, error) {
	table, end, err := locateTable(src, fileSize, start, limit)
	if err != nil {
		return nil, 0, err
	}
	head, err := readAt(src, table, tableHeadSize)
	if err != nil {
		return nil, 0, err
	}
	unsound := damagef("the chunk table at byte %d does not match the chunks", table)
	entries := int64(le.Uint32(head[4:]))
	if le.Uint32(head) != 0 || entries > (table-start)/int64(s.length)+1 {
		return nil, 0, unsound
	}
	if entries == 0 {
		return nil, max(end, table+tableHeadSize), nil
	}
	work := newWorkspace()
	defer work.release()
	c, n := work.newCoder(), new(integer)
	err = c.startDecoding(src, table+tableHeadSize, limit-table-tableHeadSize)
	var chunks []Chunk
	chunk := Chunk{Offset: start + TablePointerSize}
	for i := int64(0); i < entries && err == nil; i++ {
		next := Chunk{Offset: chunk.Offset + chunk.Size, Points: min(count, int64(s.ChunkSize))}
		chunk, err = s.codeEntry(c, n, chunk, next)
		if s.ChunkSize != VariableChunks {
			count -= chunk.Points
		}
		if chunk.Offset+chunk.Size > table {
			return nil, 0, unsound
		}
		// A sizeable chunk beyond the header's count stays in, to be reported.
		if chunk.Points > 0 || s.ChunkSize != VariableChunks && chunk.Size > int64(256+8*s.length) {
			chunks = append(chunks, chunk)
		}
	}
	if err == nil {
		err = c.check()
	}
	if _, damaged := errors.AsType[Damage](err); damaged {
		err = unsound
	}
	return chunks, max(end, c.consumed()), err
}
