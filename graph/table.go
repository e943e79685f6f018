package graph

import (
	"cmp"
	"iter"
	"reflect"

	"github.com/cairn/cairn/graph/internal/codec"
)

// table is the field behind Map and Keyed.
type table[K comparable, V any] struct {
	h         header
	base, own ledger[K, V]
	grown     int // what own does to the number of keys
	// shortcut is base, and base with own, when a subgraph has that at hand.
	shortcut *[2]ledger[K, V]
}

type tableWrite[K comparable, V any] struct {
	Key     K    `json:"key"`
	Value   V    `json:"value,omitzero"`
	Removed bool `json:"removed,omitzero"`
}

// Len returns the number of keys.
func (f *table[K, V]) Len() int { return f.base.live + f.grown }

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
	l, i := &f.own, f.own.find(key)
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
	if f.base.tidy() && f.grown == len(f.own.lines) {
		return [2]ledger[K, V]{f.base, f.own}
	}
	if !f.base.tidy() && f.base.index != nil {
		f.base.index.wanted.Store(true)
	}
	return [2]ledger[K, V]{f.base.tidied(&f.own)}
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
	f.grown += change(f.Has(key), removed)
	f.own, f.shortcut = f.own.with(key, value, removed), nil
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

func (l *ledger[K, V]) asWrites() []tableWrite[K, V] {
	writes := make([]tableWrite[K, V], len(l.lines))
	for i, line := range l.lines {
		writes[i] = tableWrite[K, V]{line.key, l.values[i], line.removed}
	}
	return writes
}

func (f *table[K, V]) writes() any { return new(f.own.asWrites()) }

func (f *table[K, V]) whole() any {
	tidy := f.base.tidied(&f.own)
	return new(tidy.asWrites())
}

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
	if w.shortcut != nil && w.shortcut[0].is(&f.base) {
		f.base = w.shortcut[1]
		return nil
	}
	for i, line := range w.own.lines {
		f.base = f.base.with(line.key, w.own.values[i], line.removed)
	}
	f.base = f.base.compacted()
	return nil
}

func (f *table[K, V]) absorb(from field) error {
	w := from.(*table[K, V])
	if w.h.over {
		*f = table[K, V]{h: f.h}
	}
	for i, line := range w.own.lines {
		f.record(line.key, w.own.values[i], line.removed)
	}
	return nil
}

func (f *table[K, V]) adopt(result field) {
	f.shortcut = &[2]ledger[K, V]{f.base, result.(*table[K, V]).base}
}
