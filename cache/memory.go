package cache

import (
	"container/list"
	"sync"
)

const (
	// maxHeldSize is all that is held in memory while the disk refuses writes.
	maxHeldSize = 8 << 20
	// maxHeldEntrySize keeps one large entry from pushing out many small ones.
	maxHeldEntrySize = 2 << 20
	heldOverhead     = 128
)

// memory holds sealed entries that are newer than the disk's, and drops the least recently used.
type memory struct {
	mu      sync.Mutex
	byKey   map[string]*list.Element
	recency list.List
	size    int
}

type heldEntry struct {
	key    string
	sealed []byte
}

func (e heldEntry) size() int { return len(e.key) + len(e.sealed) + heldOverhead }

func (m *memory) get(key string) ([]byte, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	element, ok := m.byKey[key]
	if !ok {
		return nil, false
	}
	m.recency.MoveToFront(element)
	entry, _ := element.Value.(heldEntry)
	return entry.sealed, true
}

func (m *memory) newest() (heldEntry, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.recency.Len() == 0 {
		return heldEntry{}, false
	}
	entry, ok := m.recency.Front().Value.(heldEntry)
	return entry, ok
}

func (m *memory) put(key string, sealed []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(sealed) > maxHeldEntrySize {
		return
	}
	m.remove(m.byKey[key])
	if m.byKey == nil {
		m.byKey = map[string]*list.Element{}
	}
	entry := heldEntry{key, sealed}
	m.byKey[key] = m.recency.PushFront(entry)
	m.size += entry.size()
	for m.size > maxHeldSize {
		m.remove(m.recency.Back())
	}
}

func (m *memory) drop(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(m.byKey[key])
}

func (m *memory) remove(element *list.Element) {
	if element == nil {
		return
	}
	entry, _ := m.recency.Remove(element).(heldEntry)
	delete(m.byKey, entry.key)
	m.size -= entry.size()
}
