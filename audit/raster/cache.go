package raster

import (
	"container/list"
	"sync"
)

const (
	cacheBytes = 128 << 20
	entryBytes = 256 // the bookkeeping of an entry, so that empty ones count too
)

// cache keeps the pieces used last. Readers that want one piece share its decoding.
type cache struct {
	budget  int
	mutex   sync.Mutex
	used    int
	recent  list.List // of *entry, newest first
	entries map[piece]*list.Element
}

type entry struct {
	piece piece
	size  int
	load  func() ([]byte, error)
}

func newCache(budget int) *cache { return &cache{budget: budget, entries: map[piece]*list.Element{}} }

func (c *cache) get(p piece) ([]byte, error) {
	c.mutex.Lock()
	element := c.entries[p]
	if element == nil {
		added := &entry{p, entryBytes + p.rows*p.layer.rowBytes(), sync.OnceValues(p.decode)}
		element = c.recent.PushFront(added)
		c.entries[p] = element
		c.used += added.size
	}
	c.recent.MoveToFront(element)
	// The pieces under one pixel always stay, or a file of one huge strip per
	// band, and one for its mask, would be decoded anew for every window.
	for c.used > c.budget && c.recent.Len() > p.layer.planes+1 {
		oldest := c.recent.Remove(c.recent.Back()).(*entry)
		delete(c.entries, oldest.piece)
		c.used -= oldest.size
	}
	c.mutex.Unlock()
	return element.Value.(*entry).load()
}
