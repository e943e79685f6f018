package graph

import (
	"slices"
	"sync"
	"sync/atomic"
)

// ledger is an ordered table kept as the puts and removals that made it. A copy
// is a version of its own, though, as with a list's prefix, the versions share
// their arrays and one index until they part ways.
type ledger[K comparable, V any] struct {
	lines  []line[K]
	values []V // one for each line
	live   int // keys that are present
	book   *book[K]
}

type line[K comparable] struct {
	key     K
	earlier int // the key's previous line, or -1
	removed bool
}

// smallLedger is the length up to which a ledger is searched from end to end.
const smallLedger = 16

// book is what the versions of a ledger share.
type book[K comparable] struct {
	mu     sync.RWMutex
	lines  []line[K] // of the longest version
	latest map[K]int // once that is no longer small
	// wanted says that someone listed the table and had to tidy it first.
	wanted atomic.Bool
}

// find returns the key's latest line, or -1.
func (l *ledger[K, V]) find(key K) int {
	if len(l.lines) <= smallLedger {
		i := len(l.lines) - 1
		for i >= 0 && l.lines[i].key != key {
			i--
		}
		return i
	}
	l.book.mu.RLock()
	defer l.book.mu.RUnlock()
	i, ok := l.book.latest[key]
	if !ok {
		return -1
	}
	for i >= len(l.lines) {
		i = l.book.lines[i].earlier
	}
	return i
}

func (l *ledger[K, V]) present(i int) bool { return i >= 0 && !l.lines[i].removed }

// tidy reports whether the lines are the table: each key once, none removed.
func (l *ledger[K, V]) tidy() bool { return l.live == len(l.lines) }

func (l *ledger[K, V]) is(other *ledger[K, V]) bool {
	return l.book == other.book && len(l.lines) == len(other.lines)
}

// add makes this the next version, with one more line. A small ledger that has
// room and no book has no other versions.
func (l *ledger[K, V]) add(key K, value V, removed bool) {
	next, n := line[K]{key, l.find(key), removed}, len(l.lines)
	l.live += change(l.present(next.earlier), removed)
	switch {
	case l.book == nil && n < min(cap(l.lines), smallLedger):
		l.lines = append(l.lines, next)
	case l.book == nil || !l.book.claim(next, &l.lines):
		room := max(2*n, 4)
		l.lines = append(append(make([]line[K], 0, room), l.lines...), next)
		l.values = append(make([]V, 0, room), l.values...)
		l.open()
	}
	l.values = append(l.values, value)
}

// change is what a put or a removal does to the number of keys.
func change(wasPresent, removed bool) int {
	switch {
	case wasPresent && removed:
		return -1
	case !wasPresent && !removed:
		return 1
	}
	return 0
}

// claim adds a line to a version's, unless another version has gone further.
func (b *book[K]) claim(next line[K], lines *[]line[K]) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.lines) != len(*lines) {
		return false
	}
	b.lines = append(b.lines, next)
	b.index(len(*lines))
	*lines = b.lines
	return true
}

// index takes in the lines from the given one on.
func (b *book[K]) index(from int) {
	if len(b.lines) <= smallLedger {
		return
	}
	if b.latest == nil {
		b.latest, from = make(map[K]int, len(b.lines)), 0
	}
	for i := from; i < len(b.lines); i++ {
		b.latest[b.lines[i].key] = i
	}
}

// open gives a new book to a ledger that shares its arrays with no other.
func (l *ledger[K, V]) open() {
	l.book = &book[K]{lines: l.lines}
	l.book.index(0)
}

// tidied returns the table that the ledger's lines and then those of more
// make, with no book. A key that is put again keeps its place.
func (l *ledger[K, V]) tidied(more *ledger[K, V]) ledger[K, V] {
	lines, values := slices.Concat(l.lines, more.lines), slices.Concat(l.values, more.values)
	for i, own := range more.lines {
		if own.earlier >= 0 {
			lines[len(l.lines)+i].earlier += len(l.lines)
		} else {
			lines[len(l.lines)+i].earlier = l.find(own.key)
		}
	}
	// From the end, each line hands its content to the one that it replaced.
	dropped := make([]bool, len(lines))
	for i, line := range slices.Backward(lines) {
		dropped[i] = dropped[i] || line.removed
		if before := line.earlier; before >= 0 && !lines[before].removed {
			values[before], dropped[before], dropped[i] = values[i], dropped[i], true
		}
	}
	n := 0
	for i := range lines {
		if !dropped[i] {
			lines[n], values[n] = line[K]{key: lines[i].key, earlier: -1}, values[i]
			n++
		}
	}
	clear(values[n:])
	return ledger[K, V]{lines: lines[:n], values: values[:n], live: n}
}

// compact drops dead lines once that has been paid for, by as many writes as
// there are keys or by a reader who did the same work.
func (l *ledger[K, V]) compact() {
	if !l.tidy() && (len(l.lines) > 2*l.live || l.book.wanted.Load()) {
		*l = l.tidied(&ledger[K, V]{})
		l.open()
	}
}
