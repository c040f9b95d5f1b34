package las

import (
	"bytes"
	"math"
	"slices"
	"testing"
)

func TestRewriteChangesOnlyTheClassBits(t *testing.T) {
	for format := range uint8(11) {
		for _, encodings := range [][2]Encoding{{LAS, LAS}, {LAS, LAZ}, {LAZ, LAS}, {LAZ, LAZ}} {
			file, points := sample(t, format, 2, 2500, encodings[0])
			var want []byte
			for point := range slices.Chunk(points, len(points)/2500) {
				i := len(want) / (len(point) + 4)
				if format < 6 {
					point[15] = point[15]&0xe0 | uint8(i%29)
				} else {
					point[16] = uint8(i % 29)
				}
				want = le.AppendUint32(append(want, point...), math.Float32bits(float32(i)/4))
			}
			if !bytes.Equal(pointsOf(t, rewritten(t, file, relabel(encodings[1], "p"))), want) {
				t.Errorf("format %d, %v: other bytes changed", format, encodings)
			}
		}
	}
}

func TestFlagsAreMaskedAndHighCodesNeedANewFormat(t *testing.T) {
	h, _ := NewHeader(1)
	records, _ := h.NewRecords(1)
	records.Bytes()[15] = 0xe0 | 6
	if p := records.At(0); p.Class() != 6 || !p.Withheld() {
		t.Errorf("class %d, withheld %v", p.Class(), p.Withheld())
	}
	high := Edit{Fill: func(_ int64, classes []uint8, _ [][]float32) error {
		classes[0] = 200
		return nil
	}}
	wantError(t, openBytes(t, written(t, h, records)).Rewrite(t.Context(), &memFile{}, high), "class code 200", "format 6")
	file, _ := sample(t, 6, 0, 1, LAZ)
	if got := pointsOf(t, rewritten(t, file, high))[16]; got != 200 {
		t.Errorf("class %d", got)
	}
}

func TestEverythingAroundThePointsSurvives(t *testing.T) {
	h, _ := NewHeader(4)
	h.Minor, h.Encoding = 4, LAS
	h.VLRs = []VLR{
		{UserID: "mine", RecordID: 1, Description: "note", Data: []byte("body")},
		{UserID: "mine", RecordID: 2},
		{UserID: wktRecord.userID, RecordID: wktRecord.recordID, Extended: true, Data: []byte(compoundWKT)},
		{UserID: "LASF_Spec", RecordID: 65535, Extended: true, Data: bytes.Repeat([]byte("wave"), maxLoadedEVLR)},
	}
	file := written(t, h, wildPoints(t, h, 50, 1))
	copy(file[atSoftware:], "other\x00junk")
	copy(file[headerSizes[4]:], "\xbb\xaamine\x00junk")
	start := int(le.Uint32(file[atPointOffset:]))
	file = append(slices.Insert(file, start, 0xdd, 0xcc), "trailer"...)
	le.PutUint32(file[atPointOffset:], uint32(start+2))
	le.PutUint64(file[atEVLROffset:], le.Uint64(file[atEVLROffset:])+2)
	le.PutUint64(file[atWaveformOffset:], uint64(bytes.Index(file, []byte("LASF_Spec"))-2))

	compressed := rewritten(t, file, Edit{Encoding: LAZ})
	if !bytes.HasPrefix(compressed[le.Uint64(compressed[atWaveformOffset:])+2:], []byte("LASF_Spec")) {
		t.Error("the waveform pointer did not move with the waveforms")
	}
	if !bytes.Equal(rewritten(t, compressed, Edit{}), file) {
		t.Error("the file differs after a trip through LAZ")
	}
}

func TestAnAppendedIndexIsDropped(t *testing.T) {
	file, _ := sample(t, 1, 0, 50, LAZ)
	indexed := appendEVLR(t, file, lasindexRecord, []byte("LASX"))
	record := indexed[smallestHeader+vlrHeadSize:]
	le.PutUint64(record[16:], 1)
	le.PutUint64(record[24:], uint64(len(file)))
	if !bytes.Equal(rewritten(t, indexed, Edit{Encoding: LAZ}), file) {
		t.Error("the rewrite differs from the file without an index")
	}
}

func TestCOPCGetsAFreshIndexOrNone(t *testing.T) {
	file := sampleCOPC(t)
	want := pointsOf(t, rewritten(t, file, relabel(LAS, "p")))
	before, err := openBytes(t, file).readHierarchy()
	must(t, err)
	out := rewritten(t, file, relabel(COPC, "p"))
	after, err := openBytes(t, out).readHierarchy()
	must(t, err)
	for at := 0; at < len(before.pages); at += entrySize {
		if !bytes.Equal(before.pages[at:][:atEntryBytes], after.pages[at:][:atEntryBytes]) {
			t.Errorf("entry %d has another key or chunk", at/entrySize)
		}
	}
	if !bytes.Equal(pointsOf(t, out), want) || openBytes(t, out).header.VLRs[0].key() != copcInfoRecord {
		t.Error("the points differ, or the info record is not first")
	}

	plain := rewritten(t, file, relabel(LAZ, "p"))
	if bytes.Contains(plain, []byte("copc")) || !bytes.Equal(pointsOf(t, plain), want) {
		t.Error("plain LAZ keeps a COPC record, or the points differ")
	}
	wantError(t, openBytes(t, plain).Rewrite(t.Context(), &memFile{}, Edit{Encoding: COPC}), "COPC input")
	file[len(file)-entrySize+atEntryOffset]++
	wantError(t, openBytes(t, file).Rewrite(t.Context(), &memFile{}, Edit{Encoding: COPC}), "index does not match")
}

func TestBytesDoNotDependOnThreadsOrBatches(t *testing.T) {
	file, _ := sample(t, 1, 0, 2*chunkPoints+7, LAZ)
	one, many := relabel(LAZ), relabel(LAZ)
	one.Threads, many.Threads = 1, 7
	uneven := withChunks(t, file, 0, 7, chunkPoints+1, chunkPoints-1)
	if !bytes.Equal(rewritten(t, file, one), rewritten(t, uneven, many)) {
		t.Error("the outputs differ")
	}
}

func TestDimensionsAreReplacedInPlace(t *testing.T) {
	for _, format := range []uint8{1, 6} {
		file, _ := sample(t, format, 300, 20, LAZ)
		file = rewritten(t, rewritten(t, file, Edit{Encoding: LAZ, Extra: []string{"a", "b"}}), relabel(LAZ, "c", "a"))
		r := openBytes(t, file)
		records, err := r.ReadAll(t.Context(), ReadOptions{})
		must(t, err)
		got := map[string]float64{}
		for _, d := range r.Header().Dimensions() {
			got[d.Name] = d.Value(records.At(10))
		}
		if len(got) != 3 || got["a"] != 2.5 || got["b"] != 0 || got["c"] != 2.5 || r.header.RecordLength != formatLengths[format]+312 {
			t.Errorf("format %d: %v in %d bytes", format, got, r.header.RecordLength)
		}
	}
}

func TestExtraBytesThatDeclareTooMuch(t *testing.T) {
	h, _ := NewHeader(6)
	h.RecordLength += 5
	scaled := newDescriptor("fits\x00junk", int16Type, scaleOption|offsetOption)
	le.PutUint64(scaled[atValueScale:], math.Float64bits(0.5))
	le.PutUint64(scaled[atValueOffset:], math.Float64bits(10))
	h.VLRs = []VLR{extraBytesRecord.with("", append(scaled, newDescriptor("too long", float64Type, 0)...))}
	records, _ := h.NewRecords(1)
	copy(records.Bytes()[30:], "\xfe\xffraw")
	file := written(t, h, records)
	if dims := h.Dimensions(); len(dims) != 1 || dims[0].Name != "fits" || dims[0].Value(records.At(0)) != 9 {
		t.Errorf("dimensions %v", dims)
	}
	if !bytes.Equal(rewritten(t, file, Edit{Encoding: LAZ}), file) || !bytes.HasPrefix(pointsOf(t, rewritten(t, file, relabel(LAZ, "p"))), records.Bytes()) {
		t.Error("raw bytes were not kept")
	}
	wantError(t, openBytes(t, file).Rewrite(t.Context(), &memFile{}, relabel(LAZ, "fits")), "not a float")
}

func TestWriterStatesItsPointsAndRefusesMisuse(t *testing.T) {
	h, _ := NewHeader(6)
	h.Offset[0] = 1000
	records, _ := h.NewRecords(2)
	records.At(0).SetXYZ(500, -250, 125)
	records.At(1).SetXYZ(1500, -500, 125)
	records.At(1).SetReturns(9, 20)
	file := written(t, h, records)
	if got := openBytes(t, file).Header(); got.Min != [3]float64{1000.5, -0.5, 0.125} || got.Max != [3]float64{1001.5, -0.25, 0.125} ||
		got.Count != 2 || le.Uint64(file[atReturns+8*8:]) != 1 {
		t.Errorf("header %+v", got)
	}

	other, _ := NewHeader(0)
	w, err := NewWriter(t.Context(), &memFile{}, other, WriteOptions{})
	must(t, err)
	wantError(t, w.Write(records), "format 6")
	must(t, w.Close())
	wantError(t, w.Write(records), "closed")
	_, err = NewHeader(11)
	wantError(t, err, "format 11")
	other.Scale[2] = math.NaN()
	_, err = NewWriter(t.Context(), &memFile{}, other, WriteOptions{})
	wantError(t, err, "scale")
}
