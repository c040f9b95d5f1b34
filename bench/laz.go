package bench

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/polder/polder/las"
)

// memoryFile takes the written LAZ, so that no disk is timed.
type memoryFile struct {
	data []byte
	at   int
}

func (f *memoryFile) Write(p []byte) (int, error) {
	overwritten := copy(f.data[f.at:], p)
	f.data, f.at = append(f.data, p[overwritten:]...), f.at+len(p)
	return len(p), nil
}

func (f *memoryFile) Seek(offset int64, whence int) (int64, error) {
	f.at = int(offset) + map[int]int{io.SeekCurrent: f.at, io.SeekEnd: len(f.data)}[whence]
	return int64(f.at), nil
}

func readCloud(ctx context.Context, path string) (*las.Header, las.Records, error) {
	reader, err := las.Open(path)
	if err != nil {
		return nil, las.Records{}, err
	}
	defer reader.Close()
	records, err := reader.ReadAll(ctx, las.ReadOptions{})
	return reader.Header(), records, err
}

// lazWrite checks both LAZ jobs: the points must survive being written and read again.
func (b *bench) lazWrite(ctx context.Context) (workload, error) {
	source, records, err := readCloud(ctx, b.File)
	if err != nil {
		return workload{}, err
	}
	b.N, b.Batch, b.K, b.Dim = records.Len(), 1, 0, 0
	header := *source
	header.Encoding, header.VLRs = las.LAZ, slices.Clone(source.VLRs)
	var file *memoryFile
	write := func() error {
		file = &memoryFile{}
		writer, err := las.NewWriter(ctx, file, &header, las.WriteOptions{})
		if err != nil {
			return err
		}
		return errors.Join(writer.Write(records), writer.Close())
	}
	if err := write(); err != nil {
		return workload{}, err
	}
	reader, err := las.NewReader(bytes.NewReader(file.data), int64(len(file.data)))
	if err != nil {
		return workload{}, wrongAnswer(err)
	}
	again, err := reader.ReadAll(ctx, las.ReadOptions{})
	if err == nil && !bytes.Equal(again.Bytes(), records.Bytes()) {
		err = errors.New("the points changed in being written and read")
	}
	return workload{run: write}, wrongAnswer(err)
}

func (b *bench) lazRead(ctx context.Context) (workload, error) {
	_, err := b.lazWrite(ctx)
	return workload{run: func() error {
		_, _, err := readCloud(ctx, b.File)
		return err
	}}, err
}
