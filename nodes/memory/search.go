package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cairn/cairn/checkpoint"
)

// DefaultMaxSearch is the default of Config.MaxSearch.
const DefaultMaxSearch = 10_000

// ErrTooLarge reports a search over more documents than Config.MaxSearch.
var ErrTooLarge = errors.New("too many documents to search")

// Search returns up to limit documents, in this namespace and below it, that
// pass every filter and are nearest in meaning to the query, best first.
//
// It is exact: it reads every document there, and refuses with ErrTooLarge past
// Config.MaxSearch. A document that was put with no embedder or another Model
// is embedded anew on each search until it is put again.
func (c Collection[T]) Search(ctx context.Context, query string, limit int, filters ...func(T) bool) ([]Item[T], error) {
	if _, _, err := c.shelf(ctx); err != nil {
		return nil, err
	}
	if c.config.Embedder == nil || limit < 1 || query == "" {
		return nil, errors.New("a search of memory needs Config.Embedder, a query and a limit of at least 1")
	}
	wanted, err := c.embed(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("search memory: %w", err)
	}
	var best []Item[T]
	read, most := 0, cmp.Or(c.config.MaxSearch, DefaultMaxSearch)
	for page, err := range c.pages(ctx) {
		if err != nil {
			return nil, err
		}
		if read += len(page); read > most {
			return nil, fmt.Errorf("%w: over %d; search a narrower namespace or raise Config.MaxSearch", ErrTooLarge, most)
		}
		scored, err := c.score(ctx, page, wanted[0], filters)
		if err != nil {
			return nil, fmt.Errorf("search memory: %w", err)
		}
		if best = append(best, scored...); len(best)/2 > limit {
			best = top(best, limit)
		}
	}
	return top(best, limit), nil
}

func top[T any](items []Item[T], limit int) []Item[T] {
	slices.SortStableFunc(items, func(a, b Item[T]) int { return cmp.Compare(b.Score, a.Score) })
	return items[:min(limit, len(items))]
}

// score returns the page's items that pass the filters, with their scores.
func (c Collection[T]) score(ctx context.Context, page []checkpoint.Document, wanted vector, filters []func(T) bool) ([]Item[T], error) {
	var scored, stale []Item[T]
	var texts []string
	for _, doc := range page {
		item, e, err := decode[T](doc)
		switch {
		case err != nil:
			return nil, err
		case !passes(item.Value, filters):
		case e.model == c.config.Model && len(e.vector) == len(wanted):
			item.Score = wanted.cosine(e.vector)
			scored = append(scored, item)
		default:
			if text := c.text(item.Value, e); text != "" {
				stale, texts = append(stale, item), append(texts, text)
			}
		}
	}
	if len(stale) == 0 {
		return scored, nil
	}
	vectors, err := c.embed(ctx, texts...)
	for i, v := range vectors {
		if len(v) != len(wanted) {
			return nil, errors.New("the embedder returned vectors of different sizes")
		}
		stale[i].Score = wanted.cosine(v)
	}
	return append(scored, stale...), err
}

func (c Collection[T]) text(value T, e entry) string {
	if c.config.Text == nil {
		return string(e.json)
	}
	return c.config.Text(value)
}

func (c Collection[T]) embed(ctx context.Context, texts ...string) ([]vector, error) {
	lists, err := c.config.Embedder.EmbedStrings(ctx, texts)
	if err != nil {
		return nil, fmt.Errorf("embed: %w", err)
	}
	if len(lists) != len(texts) {
		return nil, fmt.Errorf("the embedder returned %d vectors for %d texts", len(lists), len(texts))
	}
	vectors := make([]vector, len(lists))
	for i, numbers := range lists {
		if vectors[i], err = newVector(numbers); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}
