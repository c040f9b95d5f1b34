package raster

import (
	"container/list"
	"sync"
)

const (
	cacheBytes = 128 << 20
	entryBytes = 256 // the bookkeeping of an entry, so that empty ones count too
	// minEntries stay whatever their size, or a surface model and an orthophoto of one huge strip per band and
	// mask would be decoded anew for every window.
	minEntries = 6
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

// All open files share these, so that a mosaic of many tiles takes no more memory than one. Huge pieces are kept
// apart, where a run of small ones cannot push them out.
var ordinaryPieces, hugePieces = newCache(cacheBytes), newCache(cacheBytes)

func cacheFor(l *layer) *cache {
	if l.sliceHeight()*l.rowBytes() > cacheBytes/8 {
		return hugePieces
	}
	return ordinaryPieces
}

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
	for c.used > c.budget && c.recent.Len() > max(minEntries, p.layer.planes+1) {
		c.remove(c.recent.Back())
	}
	c.mutex.Unlock()
	return element.Value.(*entry).load()
}

func (c *cache) remove(element *list.Element) {
	removed := c.recent.Remove(element).(*entry)
	delete(c.entries, removed.piece)
	c.used -= removed.size
}

// forget drops the pieces of one file.
func (c *cache) forget(file *container) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for p, element := range c.entries {
		if p.layer.container == file {
			c.remove(element)
		}
	}
}
