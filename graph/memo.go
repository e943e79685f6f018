package graph

import (
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const memoSize = 1024

// memo is the result cache of one node.
type memo struct {
	ttl     time.Duration
	key     func(*view) (string, error)
	results *lru.Cache[string, memoResult]
}

type memoResult struct {
	writes  *view // holds on to no run and no state
	jumps   []send
	expires time.Time
}

func newMemo(ttl time.Duration, key func(*view) (string, error)) *memo {
	results, _ := lru.New[string, memoResult](memoSize) // fails only for a size below 1
	return &memo{ttl, key, results}
}

// wrap returns a body that runs fn only when the cache has no result.
func (m *memo) wrap(fn body) body {
	return func(v *view) error {
		key, err := m.key(v)
		if err != nil {
			return err
		}
		l := v.scope.graph.layout
		if hit, ok := m.results.Get(key); ok && time.Now().Before(hit.expires) {
			v.next = slices.Clone(hit.jumps)
			return l.absorb(v, 0, []*view{hit.writes})
		}
		if err := fn(v); err != nil {
			return err
		}
		// A jump into an enclosing graph holds for that graph alone.
		unfit := v.extra != nil && v.extra.halt != nil || slices.ContainsFunc(v.next, func(s send) bool { return s.Up > 0 })
		writes := l.open(l.blank)
		if !unfit && v.Err() == nil && v.intact() == nil && l.absorb(writes, 0, []*view{v}) == nil {
			m.results.Add(key, memoResult{writes, slices.Clone(v.next), time.Now().Add(m.ttl)})
		}
		return nil
	}
}
