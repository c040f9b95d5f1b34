// Package spool sorts records into buckets, in memory while there is room and in a temporary file after that.
package spool

import (
	"iter"
	"sync/atomic"
)

// Pool is the memory that a number of spools share.
type Pool struct {
	limit int64
	used  atomic.Int64
}

// NewPool returns a pool of limit bytes. Each spool that is being filled may overdraw it by an eighth, so that
// none is starved into writing tiny pieces.
func NewPool(limit int64) *Pool { return &Pool{limit: limit} }

const maxPageBytes = 32 << 10

// Spool holds records of one size, by key. One goroutine fills it; after that, any number may read it.
type Spool[K comparable] struct {
	pool       *Pool
	recordSize int
	disk       disk
	buckets    map[K]*Bucket
	held       int64 // bytes of all pages

	lastKey K // records mostly come in runs of one key
	last    *Bucket
}

// Bucket holds the records of one key.
type Bucket struct {
	count   int64
	page    []byte   // being filled
	full    [][]byte // earlier pages
	spilled extent   // the newest piece on disk, which names the piece before it
}

// New returns an empty spool that spills into dir. If the expected number of records cannot stay in memory, it
// checks at once that dir has room for them.
func New[K comparable](pool *Pool, dir string, recordSize int, expected int64) (*Spool[K], error) {
	s := &Spool[K]{pool: pool, recordSize: recordSize, buckets: map[K]*Bucket{}}
	s.disk = disk{dir: dir, expected: expected * int64(recordSize)}
	if s.disk.expected > pool.limit {
		return s, s.disk.open()
	}
	return s, nil
}

// Add appends a record to a bucket and returns its bytes, to be filled in before the next call.
func (s *Spool[K]) Add(key K) ([]byte, error) {
	if s.last == nil || key != s.lastKey {
		s.last, s.lastKey = s.Bucket(key), key
	}
	return s.AddTo(s.last)
}

// Bucket returns a key's bucket, which it starts if need be.
func (s *Spool[K]) Bucket(key K) *Bucket {
	b := s.buckets[key]
	if b == nil {
		b = new(Bucket)
		s.buckets[key] = b
	}
	return b
}

// AddTo is Add, for a caller that can find the bucket faster than a map does.
func (s *Spool[K]) AddTo(b *Bucket) ([]byte, error) {
	if len(b.page) == cap(b.page) {
		if err := s.turnPage(b); err != nil {
			return nil, err
		}
	}
	b.count++
	b.page = b.page[:len(b.page)+s.recordSize]
	return b.page[len(b.page)-s.recordSize:], nil
}

func (s *Spool[K]) turnPage(b *Bucket) error {
	if s.pool.used.Load() > s.pool.limit && s.held > s.pool.limit/8 {
		if err := s.spill(); err != nil {
			return err
		}
	}
	if len(b.page) > 0 {
		b.full = append(b.full, b.page)
	}
	records := max(4, min(2*len(b.page), maxPageBytes)/s.recordSize)
	b.page = make([]byte, 0, records*s.recordSize)
	s.held += int64(cap(b.page))
	s.pool.used.Add(int64(cap(b.page)))
	return nil
}

func (s *Spool[K]) spill() error {
	if err := s.disk.open(); err != nil {
		return err
	}
	for _, b := range s.buckets {
		if len(b.page) > 0 {
			b.spilled = s.disk.append(b.spilled, append(b.full, b.page))
			b.page, b.full = nil, nil
		}
	}
	s.release()
	return s.disk.flush()
}

func (s *Spool[K]) release() {
	s.pool.used.Add(-s.held)
	s.held = 0
}

// Rest is for a filled spool that will be kept a while. It moves to disk if it is partly there already, or if
// memory is scarce.
func (s *Spool[K]) Rest() error {
	if s.held > 0 && (s.disk.file != nil || s.pool.used.Load() > s.pool.limit*3/4) {
		return s.spill()
	}
	return nil
}

// Counts yields each key with its number of records, in no fixed order.
func (s *Spool[K]) Counts() iter.Seq2[K, int64] {
	return func(yield func(K, int64) bool) {
		for key, b := range s.buckets {
			if !yield(key, b.count) {
				return
			}
		}
	}
}

// Read calls visit with runs of whole records until it has seen the bucket, in no fixed order. A run is valid
// until visit returns.
func (s *Spool[K]) Read(key K, visit func(records []byte) error) error {
	b := s.buckets[key]
	if b == nil {
		return nil
	}
	if err := s.disk.read(b.spilled, s.recordSize, visit); err != nil {
		return err
	}
	for _, page := range b.full {
		if err := visit(page); err != nil {
			return err
		}
	}
	return visit(b.page)
}

// Close gives back the spool's memory and disk space.
func (s *Spool[K]) Close() {
	s.release()
	s.disk.close()
	s.buckets, s.last = nil, nil
}
