package las

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/polder/polder/las/internal/laz"
)

// Limits on metadata, which is held in memory.
const (
	maxVLRs       = 1 << 16
	maxVLRBytes   = 64 << 20
	maxLoadedEVLR = 1 << 20
)

// Reader reads one file. Its methods may run concurrently.
type Reader struct {
	header Header
	name   string
	src    io.ReaderAt
	size   int64
	closer io.Closer

	raw    rawHeader
	spec   *laz.Spec // nil for plain LAS
	chunks []laz.Chunk
	points span
	// Bytes that belong to no record: before the points, after them, and after the extended records.
	beforePoints, afterPoints, afterEVLRs span
}

// Open opens a LAS, LAZ or COPC file, told apart by content. Errors name the file.
func Open(path string) (*Reader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	r := &Reader{name: path, src: f, closer: f}
	if err == nil {
		r.size = info.Size()
		err = r.named(r.parse())
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return r, nil
}

// NewReader reads a file of size bytes from src.
func NewReader(src io.ReaderAt, size int64) (*Reader, error) {
	if src == nil {
		return nil, errors.New("las: no source to read")
	}
	r := &Reader{src: src, size: size}
	if err := r.parse(); err != nil {
		return nil, err
	}
	return r, nil
}

// Header describes the file. Its VLRs are shared with the reader and must not be changed.
func (r *Reader) Header() *Header {
	h := r.header
	return &h
}

// Close closes a file that [Open] opened.
func (r *Reader) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

func (r *Reader) named(err error) error {
	if err == nil || r.name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", r.name, err)
}

func cutShort(format string, args ...any) error {
	return fmt.Errorf("%s; the file is cut short or damaged, so download it again", fmt.Sprintf(format, args...))
}

func isDamage(err error) bool {
	_, damaged := errors.AsType[laz.Damage](err)
	return damaged
}

func (r *Reader) section(s span) *io.SectionReader {
	return io.NewSectionReader(r.src, s.offset, s.size)
}

// read allocates only for bytes that the file really has.
func (r *Reader) read(s span, what string) ([]byte, error) {
	if s.offset < 0 || s.size < 0 || s.size > r.size-s.offset {
		return nil, cutShort("%s ends early", what)
	}
	data := make([]byte, s.size)
	if _, err := io.ReadFull(r.section(s), data); err != nil {
		return nil, fmt.Errorf("reading %s: %w", what, err)
	}
	return data, nil
}

func (r *Reader) parse() error {
	if err := r.parseHeader(); err != nil {
		return err
	}
	start := int64(le.Uint32(r.raw[atPointOffset:]))
	if start < int64(len(r.raw)) || start > r.size {
		return cutShort("the points are said to start at byte %d of %d", start, r.size)
	}
	end, err := r.parseVLRs(span{int64(len(r.raw)), start - int64(len(r.raw))}, le.Uint32(r.raw[atVLRCount:]), false)
	if err != nil {
		return err
	}
	r.beforePoints = span{end, start - end}

	room := span{start, r.size - start}
	evlrs, count := r.evlrs()
	hasEVLRs := count > 0 && evlrs >= start && evlrs <= r.size
	if hasEVLRs {
		room.size = evlrs - start
	}
	if r.header.Encoding == LAS {
		err = r.locatePlainPoints(room)
	} else {
		err = r.locateChunks(room)
	}
	if err != nil {
		return err
	}
	r.afterPoints = r.unclaimed(r.points.end(), room.end())
	if count > 0 && !hasEVLRs {
		return cutShort("the extended records are said to start at byte %d of %d", evlrs, r.size)
	}
	if end, err = r.parseVLRs(span{room.end(), r.size - room.end()}, count, true); err != nil {
		return err
	}
	r.afterEVLRs = r.unclaimed(end, r.size)
	return nil
}

func (r *Reader) parseHeader() error {
	if r.size <= 0 {
		return errors.New("the file is empty")
	}
	start, err := r.read(span{0, min(r.size, smallestHeader)}, "the header")
	if err != nil {
		return err
	}
	if len(start) < len(signature) || string(start[:len(signature)]) != signature {
		return errors.New("not a LAS or LAZ file: it does not start with " + signature)
	}
	if len(start) < smallestHeader {
		return cutShort("the header ends early")
	}
	size := max(int64(le.Uint16(start[atHeaderSize:])), smallestHeader)
	if r.raw, err = r.read(span{0, size}, "the header"); err != nil {
		return err
	}
	r.header, err = r.raw.parse()
	return err
}

// evlrs returns where the extended records start and how many there are.
func (r *Reader) evlrs() (offset int64, count uint32) {
	if !r.raw.has(4) {
		return 0, 0
	}
	return int64(min(le.Uint64(r.raw[atEVLROffset:]), math.MaxInt64)), le.Uint32(r.raw[atEVLRCount:])
}

// parseVLRs reads count records from the start of room and returns where they end.
func (r *Reader) parseVLRs(room span, count uint32, extended bool) (int64, error) {
	size := int64(headSize(extended))
	if count > maxVLRs || int64(count)*size > room.size {
		return 0, cutShort("the header claims %d metadata records in %d bytes", count, room.size)
	}
	at, loaded := room.offset, int64(0)
	for i := range count {
		what := fmt.Sprintf("metadata record %d of %d", i+1, count)
		head, err := r.read(span{at, size}, what)
		if err != nil {
			return 0, err
		}
		v := parseVLRHead(head, at)
		if v.body.size > room.end()-v.body.offset {
			return 0, cutShort("%s (%q) ends early", what, v.UserID)
		}
		if v.body.size <= maxLoadedEVLR {
			if loaded += v.body.size; loaded > maxVLRBytes {
				return 0, fmt.Errorf("the metadata records exceed the limit of %d MiB", maxVLRBytes>>20)
			}
			if v.Data, err = r.read(v.body, what); err != nil {
				return 0, err
			}
		}
		r.header.VLRs = append(r.header.VLRs, v)
		at = v.body.end()
	}
	return at, nil
}

func (r *Reader) locatePlainPoints(room span) error {
	h := &r.header
	if wave := r.waveformOffset(); wave >= room.offset && wave < room.end() && h.Count == 0 {
		room.size = wave - room.offset
	}
	length := int64(h.RecordLength)
	held := room.size / length
	if h.Count > held {
		return cutShort("the header claims %d points but there are only %d", h.Count, held)
	}
	if h.Count == 0 && held > 0 {
		if room.size%length != 0 {
			return cutShort("the header states no count, and point %d ends early", held+1)
		}
		h.Count = held // a writer that streams cannot go back to fill in the count
	}
	r.points = span{room.offset, h.Count * length}
	return nil
}

func (r *Reader) waveformOffset() int64 {
	if !r.raw.has(3) {
		return 0
	}
	return int64(min(le.Uint64(r.raw[atWaveformOffset:]), math.MaxInt64))
}

func (r *Reader) locateChunks(room span) (err error) {
	h := &r.header
	data := h.find(laszipRecord)
	if data == nil {
		return errors.New("the points are marked as compressed, but the record that says how is missing")
	}
	if r.spec, err = laz.ParseSpec(data, h.Format, h.RecordLength); err != nil {
		return err
	}
	var end int64
	r.chunks, end, err = r.spec.ReadTable(r.src, r.size, room.offset, room.end(), h.Count)
	if isDamage(err) {
		return cutShort("%v", err)
	}
	r.points = span{room.offset, end - room.offset}
	if h.find(copcInfoRecord) != nil {
		h.Encoding = COPC
	}
	return err
}

// unclaimed returns the bytes between from and to, short of an index that lasindex appended.
func (r *Reader) unclaimed(from, to int64) span {
	if r.spec != nil && r.spec.IndexOffset >= from {
		to = min(to, r.spec.IndexOffset)
	}
	return span{from, to - from}
}
