// Package group lets concurrent callers share one slow operation, such as a
// disk sync or a round trip, without making a lone caller wait for company.
package group

import "sync"

// maxBatch bounds the work that one run does.
const maxBatch = 512

// Queue runs items in batches, one batch at a time.
type Queue[T any] struct {
	// Run handles a batch and leaves each item's outcome in the item.
	Run func(items []T)

	mu      sync.Mutex
	busy    bool
	waiting []*batch[T]
}

type batch[T any] struct {
	items []T
	done  chan struct{}
}

// Do returns once the item has been run. An idle queue runs it at once on the
// caller's goroutine. Items that arrive during a run form the next batch.
func (q *Queue[T]) Do(item T) {
	q.mu.Lock()
	if !q.busy {
		q.busy = true
		q.mu.Unlock()
		defer func() { // even after a panic, which the caller may survive
			if next := q.next(); next != nil {
				go q.drain(next)
			}
		}()
		q.Run([]T{item})
		return
	}
	if n := len(q.waiting); n == 0 || len(q.waiting[n-1].items) == maxBatch {
		q.waiting = append(q.waiting, &batch[T]{items: make([]T, 0, 16), done: make(chan struct{})})
	}
	b := q.waiting[len(q.waiting)-1]
	b.items = append(b.items, item)
	q.mu.Unlock()
	<-b.done
}

func (q *Queue[T]) drain(b *batch[T]) {
	for ; b != nil; b = q.next() {
		q.Run(b.items)
		close(b.done)
	}
}

// next takes the oldest waiting batch, or marks the queue idle.
func (q *Queue[T]) next() *batch[T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.busy = false
		return nil
	}
	b := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	return b
}
