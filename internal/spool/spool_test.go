package spool

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestEveryRecordComesBackWithinTheLimit(t *testing.T) {
	const recordSize = 7
	dir := t.TempDir()
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		pool, keys := NewPool(1<<(8+seed%14)), 1+random.IntN(1<<(seed%9))
		s, err := New[int](pool, dir, recordSize, 0)
		if err != nil {
			t.Fatal(err)
		}
		want := make([][]uint32, keys)
		for i := range random.Uint32N(200_000) {
			key := random.IntN(keys)
			record, err := s.Add(key)
			if err != nil {
				t.Fatal(err)
			}
			binary.LittleEndian.PutUint32(record[3:], i)
			want[key] = append(want[key], i)
			if used := pool.used.Load(); used > pool.limit+maxPageBytes {
				t.Fatalf("seed %d: %d bytes are held, of %d", seed, used, pool.limit)
			}
		}
		if seed%2 == 0 {
			if err := s.Rest(); err != nil {
				t.Fatal(err)
			}
		}
		for key := range keys {
			var got []uint32
			err := s.Read(key, func(records []byte) error {
				for record := range slices.Chunk(records, recordSize) {
					got = append(got, binary.LittleEndian.Uint32(record[3:]))
				}
				return nil
			})
			if slices.Sort(got); err != nil || !slices.Equal(got, want[key]) {
				t.Fatalf("seed %d, key %d: got %d records, want %d (%v)", seed, key, len(got), len(want[key]), err)
			}
		}
		if names, _ := os.ReadDir(dir); len(names) > 0 {
			t.Fatalf("a kill would leave %v behind", names)
		}
		if s.Close(); pool.used.Load() != 0 {
			t.Fatalf("%d bytes were not given back", pool.used.Load())
		}
	}
}

func TestRoomIsCheckedFirst(t *testing.T) {
	if _, err := New[int](NewPool(100), t.TempDir(), 20, 1<<55); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v, want a refusal for lack of space", err)
	}
	missing := filepath.Join(t.TempDir(), "missing")
	if _, err := New[int](NewPool(100), missing, 20, 6); err == nil || !strings.Contains(err.Error(), missing+":") {
		t.Errorf("got %v, want the folder named", err)
	}
}
