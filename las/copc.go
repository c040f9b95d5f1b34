package las

import (
	"errors"
	"slices"
)

var errNotCOPC = errors.New("only a COPC input gives COPC output, since making the octree would reorder the points; " +
	"write plain LAZ instead")

// The layout of the COPC info record and of one entry in a page of the octree's hierarchy.
const (
	copcInfoSize = 160
	atRootOffset = 40
	atRootSize   = 48

	entrySize     = 32
	atEntryOffset = 16
	atEntryBytes  = 24
	atEntryPoints = 28
	childPage     = -1 // in place of a point count

	maxHierarchyBytes = 64 << 20
)

// hierarchy is the pages of a COPC index laid end to end, the root first. Its entries hold no file offsets: a node
// has the number of its chunk, and a child page its position in pages.
type hierarchy struct {
	pages    []byte
	rootSize int64
}

func (r *Reader) readHierarchy() (hierarchy, error) {
	info := r.header.find(copcInfoRecord)
	if r.header.Encoding != COPC || !r.raw.has(4) {
		return hierarchy{}, errNotCOPC
	}
	if !r.chunksFitBatches() {
		return hierarchy{}, errors.New("an octree node exceeds the limit of 32 MiB of points; write plain LAZ instead")
	}
	damaged := errors.New("the COPC index does not match the points; write plain LAZ instead")
	if len(info) != copcInfoSize {
		return hierarchy{}, damaged
	}
	var h hierarchy
	addPage := func(offset, size uint64) bool {
		// The cap also ends a cycle of pages.
		if size%entrySize != 0 || size > uint64(min(r.size, maxHierarchyBytes)-int64(len(h.pages))) {
			return false
		}
		page, err := r.read(span{int64(offset), int64(size)}, "the COPC index")
		h.pages = append(h.pages, page...)
		return err == nil
	}
	if !addPage(le.Uint64(info[atRootOffset:]), le.Uint64(info[atRootSize:])) {
		return h, damaged
	}
	h.rootSize = int64(len(h.pages))

	unlisted := make(map[uint64]int, len(r.chunks))
	for i, chunk := range r.chunks {
		unlisted[uint64(chunk.Offset)] = i
	}
	for at := 0; at < len(h.pages); at += entrySize {
		entry := h.pages[at:][:entrySize]
		offset := le.Uint64(entry[atEntryOffset:])
		switch points := int32(le.Uint32(entry[atEntryPoints:])); points {
		case 0:
			clear(entry[atEntryOffset:])
		case childPage:
			le.PutUint64(entry[atEntryOffset:], uint64(len(h.pages)))
			if !addPage(offset, uint64(le.Uint32(entry[atEntryBytes:]))) {
				return h, damaged
			}
		default:
			chunk, found := unlisted[offset]
			if !found || r.chunks[chunk].Points != int64(points) {
				return h, damaged
			}
			delete(unlisted, offset)
			le.PutUint64(entry[atEntryOffset:], uint64(chunk))
		}
	}
	if len(unlisted) > 0 {
		return h, damaged
	}
	return h, nil
}

// attach makes the hierarchy the first extended record of out, which has just written all that precedes those.
func (h hierarchy) attach(out *output) {
	start := uint64(out.offset + evlrHeadSize)
	for entry := range slices.Chunk(h.pages, entrySize) {
		place := le.Uint64(entry[atEntryOffset:])
		if points := int32(le.Uint32(entry[atEntryPoints:])); points == childPage {
			le.PutUint64(entry[atEntryOffset:], start+place)
		} else if points > 0 {
			le.PutUint64(entry[atEntryOffset:], uint64(out.chunks[place].Offset))
			le.PutUint32(entry[atEntryBytes:], uint32(out.chunks[place].Size))
		}
	}
	vlrs := out.header.VLRs
	for i, v := range vlrs {
		if v.key() == copcInfoRecord && len(v.Data) == copcInfoSize {
			vlrs[i].Data = slices.Clone(v.Data)
			le.PutUint64(vlrs[i].Data[atRootOffset:], start)
			le.PutUint64(vlrs[i].Data[atRootSize:], uint64(h.rootSize))
		}
	}
	record := copcHierarchyRecord.with("EPT hierarchy", h.pages)
	record.Extended = true
	out.header.VLRs = slices.Insert(vlrs, 0, record)
}
