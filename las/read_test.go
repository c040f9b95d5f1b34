package las

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/polder/polder/las/internal/laz"
)

func TestEveryFormatSurvivesWritingAndReading(t *testing.T) {
	for format := range uint8(11) {
		for _, encoding := range []Encoding{LAS, LAZ} {
			for extra, n := range []int{5000, 0, 1, 2, 300} {
				if file, points := sample(t, format, extra, n, encoding); !bytes.Equal(pointsOf(t, file), points) {
					t.Errorf("%d points of format %d differ after %v", n, format, encoding)
				}
			}
		}
	}
}

func TestChunksOfAnySizeGiveEveryPoint(t *testing.T) {
	for _, format := range []uint8{3, 8} {
		file, points := sample(t, format, 1, 100, LAZ)
		seekless := withChunks(t, file, 50, 50, 50)
		pointer := seekless[le.Uint32(seekless[atPointOffset:]):][:8]
		seekless = slices.Concat(seekless, pointer)
		le.PutUint64(seekless[le.Uint32(seekless[atPointOffset:]):], math.MaxUint64)
		for name, variant := range map[string][]byte{
			"small":              withChunks(t, file, 33, 33, 33, 33, 1),
			"variable":           withChunks(t, file, laz.VariableChunks, 1, 90, 9),
			"size 0":             withChunks(t, file, 0, 60, 40),
			"table pointer last": seekless,
		} {
			if !bytes.Equal(pointsOf(t, variant), points) || !bytes.Equal(pointsOf(t, rewritten(t, variant, Edit{Encoding: LAZ})), points) {
				t.Errorf("format %d, %s: the points differ", format, name)
			}
		}
	}
}

func TestAHugeChunkIsStreamedAndRechunked(t *testing.T) {
	h, err := NewHeader(6)
	must(t, err)
	h.RecordLength = 2048
	n := maxBatchBytes/h.RecordLength + 10
	records, err := h.NewRecords(n)
	must(t, err)
	for i := range n {
		records.At(i).SetXYZ(int32(i*i), 0, int32(i))
	}
	file := withChunks(t, written(t, h, records), uint32(n), n)
	var sizes []int
	must(t, openBytes(t, file).Scan(t.Context(), ReadOptions{}, func(batch Records) error {
		sizes = append(sizes, batch.Len())
		return nil
	}))
	if !slices.Equal(sizes, []int{n - 10, 10}) || !bytes.Equal(pointsOf(t, rewritten(t, file, Edit{Encoding: LAZ})), records.Bytes()) {
		t.Errorf("batches of %v, or the points differ", sizes)
	}
}

func TestAMissingCountIsMadeGood(t *testing.T) {
	extended, points := sample(t, 6, 0, 10, LAZ)
	if le.Uint32(extended[atLegacyCount:]) != 0 || !bytes.Equal(pointsOf(t, extended), points) {
		t.Error("the 64-bit count is not used")
	}
	streamed, points := sample(t, 1, 0, 10, LAS)
	le.PutUint32(streamed[atLegacyCount:], 0)
	if !bytes.Equal(pointsOf(t, rewritten(t, streamed, Edit{Encoding: LAZ})), points) {
		t.Error("the points of a file without a count are lost")
	}
	wantError(t, readError(t, streamed[:len(streamed)-3]), "point 10 ends early")
}

func TestSkippedLayersLeaveTheOthersRight(t *testing.T) {
	file, _ := sample(t, 10, 2, 3000, LAZ)
	r := openBytes(t, file)
	want, err := r.ReadAll(t.Context(), ReadOptions{})
	must(t, err)
	got, err := r.ReadAll(t.Context(), ReadOptions{Only: FieldClass | FieldGPSTime | FieldRGB})
	must(t, err)
	describe := func(p Record) string {
		x, y, _ := p.XYZ()
		return fmt.Sprint(x, y, p.Class(), p.GPSTime(), fmt.Sprint(p.RGB()), fmt.Sprint(p.Returns()))
	}
	for i := range want.Len() {
		if describe(got.At(i)) != describe(want.At(i)) {
			t.Fatalf("point %d differs", i)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	plain, _ := sample(t, 1, 0, 20, LAS)
	pointwise, _ := sample(t, 1, 0, 20, LAZ)
	for _, file := range [][]byte{plain, pointwise, sampleCOPC(t)} {
		wantError(t, readError(t, nil), "empty")
		for size := len(signature); size < len(file); size++ {
			wantError(t, readError(t, file[:size]), "cut short")
		}
	}
}

func TestADamagedChunkIsNamed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, format := range []uint8{1, 6} {
		file, _ := sample(t, format, 0, 3000, LAZ)
		file = withChunks(t, file, 1000, 1000, 1000, 1000)
		second := openBytes(t, file).chunks[1]
		for range 10 {
			damaged := slices.Clone(file)
			clear(damaged[second.Offset+100+random.Int64N(second.Size/2):][:64])
			wantError(t, readError(t, damaged), "chunk 2 of 3", "damaged")
		}
		file[len(file)-7] ^= 0x55
		wantError(t, readError(t, file), "chunk table")
	}
}

func TestWildClaimsAreRefusedWithoutAllocating(t *testing.T) {
	for _, encoding := range []Encoding{LAS, LAZ} {
		file, _ := sample(t, 6, 0, 100, encoding)
		le.PutUint64(file[atEVLROffset:], uint64(len(file)))
		for _, at := range []int{atCount, atCount + 4, atVLRCount, atEVLRCount, atPointOffset} {
			claiming := slices.Clone(file)
			le.PutUint32(claiming[at:], 4_000_000_000)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			wantError(t, readError(t, claiming), "damaged")
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
				t.Errorf("%v, field at %d: allocated %d bytes", encoding, at, after.TotalAlloc-before.TotalAlloc)
			}
		}
	}
}

func TestAWrongCountInLAZIsAnError(t *testing.T) {
	for _, format := range []uint8{1, 6} {
		for _, count := range []uint64{0, 99, 101} {
			file, _ := sample(t, format, 0, 100, LAZ)
			if le.PutUint32(file[atLegacyCount:], uint32(count)); format == 6 {
				le.PutUint64(file[atCount:], count)
			}
			wantError(t, readError(t, file), "points")
		}
	}
}

func TestCancellingStopsAScan(t *testing.T) {
	file, _ := sample(t, 0, 0, 100, LAZ)
	file = withChunks(t, file, 10, slices.Repeat([]int{10}, 10)...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	batches := 0
	err := openBytes(t, file).Scan(ctx, ReadOptions{}, func(Records) error {
		batches++
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || batches != 1 {
		t.Errorf("%d batches, then %v", batches, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, format := range []uint8{0, 5, 10} {
		for _, encoding := range []Encoding{LAS, LAZ} {
			file, _ := sample(f, format, 1, 12, encoding)
			f.Add(rewritten(f, file, relabel(encoding, "p")))
		}
	}
	old, _ := sample(f, 3, 1, 12, LAZ)
	f.Add(withItemVersions(f, old, 2, 2, 1, 1))
	f.Add(sampleCOPC(f))
	h, _ := NewHeader(0)
	h.VLRs = []VLR{geoKeys(projectedKey, 2994), wktRecord.with("", []byte(compoundWKT))}
	f.Add(written(f, h, Records{}))
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := NewReader(bytes.NewReader(file), int64(len(file)))
		if err != nil {
			return
		}
		h := r.Header()
		h.CRS()
		records, err := r.ReadAll(t.Context(), ReadOptions{Threads: 1})
		for _, d := range h.Dimensions() {
			for i := range min(records.Len(), 2) {
				d.Value(records.At(i))
			}
		}
		var out memFile
		if r.Rewrite(t.Context(), &out, relabel(h.Encoding, "p")) == nil && err == nil {
			if got := openBytes(t, out.data).header.Count; got != int64(records.Len()) {
				t.Fatalf("%d points became %d", records.Len(), got)
			}
		}
	})
}
