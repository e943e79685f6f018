package graph

import (
	"cmp"
	"iter"
	"reflect"

	"github.com/cairn/cairn/graph/internal/codec"
)

// table is the field behind Map and Keyed.
type table[K comparable, V any] struct {
	h    header
	base ledger[K, V]
	own  *draft[K, V] // nil until the task writes
}

// draft is a task's own writes to a table.
type draft[K comparable, V any] struct {
	ledger[K, V]
	grown int // what they do to the number of keys
	// shortcut is base, and base with the draft, when a subgraph has that at hand.
	shortcut *[2]ledger[K, V]
	// Most tasks write one line, which then takes no allocation of its own.
	firstLine  [1]line[K]
	firstValue [1]V
}

type tableWrite[K comparable, V any] struct {
	Key     K    `json:"key"`
	Value   V    `json:"value,omitzero"`
	Removed bool `json:"removed,omitzero"`
}

// Len returns the number of keys.
func (f *table[K, V]) Len() int {
	if f.own == nil {
		return f.base.live
	}
	return f.base.live + f.own.grown
}

// written returns the task's own lines.
func (f *table[K, V]) written() ledger[K, V] {
	if f.own == nil {
		return ledger[K, V]{}
	}
	return f.own.ledger
}

// Has reports whether the key is present.
func (f *table[K, V]) Has(key K) bool { return f.lookUp(key) != nil }

// Get returns a copy of the key's value, if the key is present.
func (f *table[K, V]) Get(key K) (value V, ok bool) {
	if found := f.lookUp(key); found != nil {
		return detached(&f.h, *found), true
	}
	return value, false
}

// All yields each key with a copy of its value, in the order of their arrival.
func (f *table[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, part := range f.parts() {
			for i, line := range part.lines {
				if !yield(line.key, detached(&f.h, part.values[i])) {
					return
				}
			}
		}
	}
}

func (f *table[K, V]) lookUp(key K) *V {
	l, i := &f.base, -1
	if f.own != nil {
		l, i = &f.own.ledger, f.own.find(key)
	}
	if i < 0 {
		l, i = &f.base, f.base.find(key)
	}
	if !l.present(i) {
		return nil
	}
	return &l.values[i]
}

// parts returns the table in order, in two parts. That is free as long as
// keys have only been added.
func (f *table[K, V]) parts() [2]ledger[K, V] {
	own := f.written()
	if !f.base.tidy() {
		f.base.book.wanted.Store(true)
	} else if f.Len() == f.base.live+len(own.lines) {
		return [2]ledger[K, V]{f.base, own}
	}
	return [2]ledger[K, V]{f.base.tidied(&own)}
}

func (f *table[K, V]) put(key K, value V) {
	if f.h.write() {
		f.record(key, detached(&f.h, value), false)
	}
}

func (f *table[K, V]) remove(key K) {
	if f.h.write() {
		var none V
		f.record(key, none, true)
	}
}

func (f *table[K, V]) record(key K, value V, removed bool) {
	if f.own == nil {
		f.own = new(draft[K, V])
		f.own.lines, f.own.values = f.own.firstLine[:0], f.own.firstValue[:0]
	}
	f.own.grown += change(f.Has(key), removed)
	f.own.add(key, value, removed)
	f.own.shortcut = nil
}

// Clear removes every key. As an overwrite, it and what the task puts after it
// beat the writes of the step's other tasks.
func (f *table[K, V]) Clear() {
	if f.h.overwrite() {
		*f = table[K, V]{h: f.h}
	}
}

func (*table[K, V]) describe() (description, error) {
	d, err := describe[V, table[K, V]]("put")
	_, keyErr := codec.Copier[K]()
	return d, cmp.Or(err, codec.CheckKey(reflect.TypeFor[K]()), keyErr)
}

func asWrites[K comparable, V any](l ledger[K, V]) *[]tableWrite[K, V] {
	writes := make([]tableWrite[K, V], len(l.lines))
	for i, line := range l.lines {
		writes[i] = tableWrite[K, V]{line.key, l.values[i], line.removed}
	}
	return &writes
}

func (f *table[K, V]) writes() any { return asWrites(f.written()) }
func (f *table[K, V]) whole() any  { return asWrites(f.base.tidied(&ledger[K, V]{})) }

func (f *table[K, V]) restore(writes any) {
	for _, w := range *writes.(*[]tableWrite[K, V]) {
		f.record(w.Key, w.Value, w.Removed)
	}
}

func (f *table[K, V]) merge(from field) error {
	w := from.(*table[K, V])
	if w.h.over {
		f.base = ledger[K, V]{}
	}
	if w.own == nil {
		return nil
	}
	if short := w.own.shortcut; short != nil && short[0].is(&f.base) {
		f.base = short[1]
		return nil
	}
	for i, line := range w.own.lines {
		f.base.add(line.key, w.own.values[i], line.removed)
	}
	f.base.compact()
	return nil
}

func (f *table[K, V]) absorb(from field) error {
	w := from.(*table[K, V])
	if w.h.over {
		*f = table[K, V]{h: f.h}
	}
	own := w.written()
	for i, line := range own.lines {
		f.record(line.key, own.values[i], line.removed)
	}
	return nil
}

func (f *table[K, V]) adopt(result field) {
	if f.own != nil {
		f.own.shortcut = &[2]ledger[K, V]{f.base, result.(*table[K, V]).base}
	}
}
