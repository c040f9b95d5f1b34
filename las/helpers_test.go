package las

import (
	"bytes"
	"io"
	"testing"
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
