package graph

import (
	"slices"
	"sync"
	"sync/atomic"
)

// ledger is an ordered table kept as the puts and removals that made it. It is
// a value that never changes: with returns a longer one. As with a list's
// prefix, the versions share their arrays, and also one index.
type ledger[K comparable, V any] struct {
	lines  []line[K]
	values []V // one for each line
	live   int // keys that are present
	index  *ledgerIndex[K]
}

type line[K comparable] struct {
	key     K
	earlier int // the key's previous line, or -1
	removed bool
}

// smallLedger is the length up to which a ledger has no index: it is searched
// from end to end, and copied when it grows.
const smallLedger = 8

type ledgerIndex[K comparable] struct {
	mu     sync.RWMutex
	lines  []line[K] // of the longest version
	latest map[K]int
	// wanted says that someone listed the table and had to tidy it first.
	wanted atomic.Bool
}

// find returns the key's latest line, or -1.
func (l *ledger[K, V]) find(key K) int {
	if l.index == nil {
		i := len(l.lines) - 1
		for i >= 0 && l.lines[i].key != key {
			i--
		}
		return i
	}
	l.index.mu.RLock()
	defer l.index.mu.RUnlock()
	i, ok := l.index.latest[key]
	if !ok {
		return -1
	}
	for i >= len(l.lines) {
		i = l.index.lines[i].earlier
	}
	return i
}

func (l *ledger[K, V]) present(i int) bool { return i >= 0 && !l.lines[i].removed }

// tidy reports whether the lines are the table: each key once, none removed.
func (l *ledger[K, V]) tidy() bool { return l.live == len(l.lines) }

func (l *ledger[K, V]) is(other *ledger[K, V]) bool {
	return l.index != nil && l.index == other.index && len(l.lines) == len(other.lines)
}

// with returns the ledger with one more line.
func (l ledger[K, V]) with(key K, value V, removed bool) ledger[K, V] {
	next := line[K]{key, l.find(key), removed}
	l.live += change(l.present(next.earlier), removed)
	if l.index != nil && l.index.claim(len(l.lines), next, &l.lines) {
		l.values = append(l.values, value)
		return l
	}
	l.lines, l.values = append(slices.Clip(l.lines), next), append(slices.Clip(l.values), value)
	return l.indexed()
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

// claim adds a line after the first n, unless another version has done so.
func (x *ledgerIndex[K]) claim(n int, next line[K], lines *[]line[K]) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.lines) != n {
		return false
	}
	x.lines, x.latest[next.key] = append(x.lines, next), n
	*lines = x.lines
	return true
}

// indexed gives a ledger that shares its arrays with no other a new index.
func (l ledger[K, V]) indexed() ledger[K, V] {
	if l.index = nil; len(l.lines) > smallLedger {
		l.index = &ledgerIndex[K]{lines: l.lines, latest: make(map[K]int, len(l.lines))}
		for i, line := range l.lines {
			l.index.latest[line.key] = i
		}
	}
	return l
}

// tidied returns the table that the ledger's lines and then those of more
// make, with no index. A key that is put again keeps its place.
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

// compacted drops dead lines once that has been paid for, by as many writes as
// there are keys or by a reader who did the same work.
func (l ledger[K, V]) compacted() ledger[K, V] {
	if l.tidy() || l.index != nil && len(l.lines) <= 2*l.live && !l.index.wanted.Load() {
		return l
	}
	return l.tidied(&ledger[K, V]{}).indexed()
}
