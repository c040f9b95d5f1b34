package las

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/las/internal/laz"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// memFile is a file in memory that seeks only from the start.
type memFile struct {
	data []byte
	at   int
}

func (m *memFile) Write(p []byte) (int, error) {
	n := copy(m.data[m.at:], p)
	m.data = append(m.data, p[n:]...)
	m.at += len(p)
	return len(p), nil
}

func (m *memFile) Seek(offset int64, whence int) (int64, error) {
	if whence != io.SeekStart {
		return 0, io.ErrUnexpectedEOF
	}
	m.at = int(offset)
	return offset, nil
}

func openBytes(t testing.TB, file []byte) *Reader {
	t.Helper()
	r, err := NewReader(bytes.NewReader(file), int64(len(file)))
	must(t, err)
	return r
}

func pointsOf(t testing.TB, file []byte) []byte {
	t.Helper()
	records, err := openBytes(t, file).ReadAll(t.Context(), ReadOptions{})
	must(t, err)
	return records.Bytes()
}

func rewritten(t testing.TB, file []byte, edit Edit) []byte {
	t.Helper()
	var out memFile
	must(t, openBytes(t, file).Rewrite(t.Context(), &out, edit))
	return out.data
}

// sample returns a file of n seeded points with extra undescribed bytes each, and the points.
func sample(t testing.TB, format uint8, extra, n int, encoding Encoding) (file, points []byte) {
	t.Helper()
	h, err := NewHeader(format)
	must(t, err)
	h.Encoding, h.RecordLength = encoding, h.RecordLength+extra
	records := wildPoints(t, h, n, uint64(format))
	return written(t, h, records), records.Bytes()
}

func written(t testing.TB, h *Header, records Records) []byte {
	t.Helper()
	var out memFile
	w, err := NewWriter(t.Context(), &out, h, WriteOptions{})
	must(t, err)
	must(t, w.Write(records))
	must(t, w.Close())
	return out.data
}

// wildPoints reaches every branch of the codec: each point is the last with some bytes nudged and some random,
// and time runs in interleaved sequences with steps of all sizes.
func wildPoints(t testing.TB, h *Header, n int, seed uint64) Records {
	records, err := h.NewRecords(n)
	must(t, err)
	random := rand.New(rand.NewPCG(seed, 1))
	point := make([]byte, h.RecordLength)
	times, line := [6]uint64{1 << 62, 1<<62 + 1<<40, 1<<62 + 2<<40, 1 << 61, 1 << 60, 1 << 59}, 0
	for i := range n {
		for range random.IntN(len(point) / 2) {
			if at := random.IntN(len(point)); random.IntN(3) == 0 {
				point[at] = byte(random.Uint32())
			} else {
				point[at] += byte(random.IntN(3) - 1)
			}
		}
		if at := timeOffsets[h.Format]; at != 0 {
			if random.IntN(30) == 0 {
				line = random.IntN(len(times))
			}
			steps := []int{0, 0, 100, 100, 100, 101, 300, 2000, 7, -200, -5000, 90_000, 1 << random.IntN(34)}
			times[line] += uint64(steps[random.IntN(len(steps))])
			le.PutUint64(point[at:], times[line])
		}
		if at := colourOffsets[h.Format]; at != 0 && random.IntN(10) == 0 {
			copy(point[at+2:], point[at:at+2])
			copy(point[at+4:], point[at:at+2])
		}
		if at := formatLengths[h.Format] - 28; slices.Contains([]uint8{4, 5, 9, 10}, h.Format) && i > 0 && random.IntN(4) == 0 {
			last := records.At(i - 1).data
			le.PutUint64(point[at:], le.Uint64(last[at:])+uint64(le.Uint32(last[at+8:])))
		}
		if slices.Contains([]uint8{4, 5, 9, 10}, h.Format) {
			point[formatLengths[h.Format]-17] &= 0x7f // LASzip itself garbles what follows a waveform of 2 GiB
		}
		copy(records.At(i).data, point)
	}
	return records
}

// relabel gives point i the class i%29 and the value i/4 in each extra dimension.
func relabel(encoding Encoding, extra ...string) Edit {
	return Edit{Encoding: encoding, Extra: extra, Fill: func(first int64, classes []uint8, extra [][]float32) error {
		for i := range classes {
			classes[i] = uint8((first + int64(i)) % 29)
			for d := range extra {
				extra[d][i] = float32(first+int64(i)) / 4
			}
		}
		return nil
	}}
}

// recompressed encodes a LAZ file again in chunks of the given sizes, after change has edited its compression record.
func recompressed(t testing.TB, file []byte, change func(record []byte), sizes ...int) []byte {
	t.Helper()
	r, points := openBytes(t, file), pointsOf(t, file)
	out := slices.Clone(file[:r.points.offset+laz.TablePointerSize])
	record := out[bytes.Index(out, []byte(laszipRecord.userID))+vlrHeadSize-2:]
	change(record)
	spec, err := laz.ParseSpec(record, r.header.Format, r.header.RecordLength)
	must(t, err)
	var chunks []laz.Chunk
	for _, size := range sizes {
		chunk := spec.Encode(points[:size*r.header.RecordLength])
		chunks = append(chunks, laz.Chunk{Offset: int64(len(out)), Size: int64(len(chunk)), Points: int64(size)})
		out, points = append(out, chunk...), points[size*r.header.RecordLength:]
	}
	le.PutUint64(out[r.points.offset:], uint64(len(out)))
	return append(out, spec.EncodeTable(chunks)...)
}

func withItemVersions(t testing.TB, file []byte, versions ...byte) []byte {
	return recompressed(t, file, func(record []byte) {
		for i, version := range versions {
			record[38+6*i] = version
		}
	}, int(openBytes(t, file).header.Count))
}

func withChunks(t testing.TB, file []byte, stated uint32, sizes ...int) []byte {
	return recompressed(t, file, func(record []byte) { le.PutUint32(record[12:], stated) }, sizes...)
}

func wantError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one with %q", err, word)
		}
	}
}

// readError returns the first error in opening and reading a file.
func readError(t testing.TB, file []byte) error {
	r, err := NewReader(bytes.NewReader(file), int64(len(file)))
	if err == nil {
		_, err = r.ReadAll(t.Context(), ReadOptions{})
	}
	return err
}

// sampleCOPC returns a file of three nodes, the last two in a child page that lists them out of file order.
func sampleCOPC(t testing.TB) []byte {
	h, err := NewHeader(7)
	must(t, err)
	h.VLRs = []VLR{{UserID: "cope", RecordID: 1, Data: make([]byte, copcInfoSize)}}
	file := withChunks(t, written(t, h, wildPoints(t, h, 60, 1)), laz.VariableChunks, 30, 1, 29)
	copy(file[headerSizes[4]+2:], "copc")
	chunks, start := openBytes(t, file).chunks, len(file)+evlrHeadSize
	var pages []byte
	for level, c := range []laz.Chunk{chunks[0], {Offset: int64(start + 2*entrySize), Size: 3 * entrySize, Points: childPage}, chunks[2], {}, chunks[1]} {
		pages = append(le.AppendUint32(pages, uint32(level)), make([]byte, 12)...)
		pages = le.AppendUint32(le.AppendUint32(le.AppendUint64(pages, uint64(c.Offset)), uint32(c.Size)), uint32(c.Points))
	}
	info := file[headerSizes[4]+vlrHeadSize:]
	le.PutUint64(info[atRootOffset:], uint64(start))
	le.PutUint64(info[atRootSize:], 2*entrySize)
	le.PutUint64(file[atEVLROffset:], uint64(len(file)))
	le.PutUint32(file[atEVLRCount:], 1)
	return appendEVLR(t, file, copcHierarchyRecord, pages)
}

func appendEVLR(t testing.TB, file []byte, key recordKey, data []byte) []byte {
	head, err := VLR{UserID: key.userID, RecordID: key.recordID, Extended: true}.encodeHead(int64(len(data)))
	must(t, err)
	return slices.Concat(file, head, data)
}
