package redisstore

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/internal/paging"
	"github.com/cairn/cairn/checkpoint/internal/wire"
)

// idSize is the length of the thread ID that a member of a sorted set starts with.
const idSize = 2 * len(checkpoint.ThreadID{})

// listing is a page wanted from some sorted sets.
type listing struct {
	sets      func(*partition) ([]string, error)
	field     string // the thread's field that becomes an entry's value, less the entry's name
	start     checkpoint.Entry
	low, high int64 // the total counts ranks from low up to, not including, high
	limit     int
}

func (l listing) page(ctx context.Context, partitions []*partition) (*checkpoint.Page, error) {
	found := make([]checkpoint.Page, len(partitions))
	err := each(partitions, func(i int, p *partition) error {
		sets, err := l.sets(p)
		if err != nil {
			return err
		}
		r, err := p.run(ctx, listScript, "", args{}.text(l.field).count(l.limit).
			text(strconv.FormatInt(l.low, 10)).text("("+strconv.FormatInt(l.high, 10)).
			text(strconv.FormatInt(l.start.Rank, 10)).text(l.start.Thread.String()+l.start.Name).count(len(sets)).texts(sets))
		found[i].Total = int(r.number())
		for entries := r.list(); err == nil && entries.more(); {
			entry := entries.list()
			rank, member := entry.number(), entry.text()
			var id checkpoint.ThreadID
			if id, err = checkpoint.ParseThreadID(member[:min(idSize, len(member))]); err == nil {
				found[i].Entries = append(found[i].Entries, checkpoint.Entry{Thread: id, Name: member[idSize:], Rank: rank, Value: entry.bytes()})
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var all checkpoint.Page
	for _, part := range found {
		all.Entries, all.Total = append(all.Entries, part.Entries...), all.Total+part.Total
	}
	return paging.Cut(all.Entries, all.Total, l.limit), nil
}

func (s *store) List(ctx context.Context, query checkpoint.Query) (*checkpoint.Page, error) {
	start, err := paging.Start(query.Page)
	if err != nil {
		return nil, err
	}
	sets := paging.Distinct(query.Indexes)
	for i, index := range sets {
		sets[i] = "x:" + index
	}
	partitions := s.partitions
	if query.Thread != nil {
		partitions = []*partition{s.partition(*query.Thread)}
	}
	low := query.MinRank
	if low > checkpoint.MaxRank { // scores cannot tell the next ranks apart
		low = 2 * checkpoint.MaxRank
	}
	return listing{
		sets:  func(*partition) ([]string, error) { return sets, nil },
		field: "c", start: start, low: low, high: 2 * checkpoint.MaxRank, limit: paging.Limit(query.Limit),
	}.page(ctx, partitions)
}

// threadSets returns the sorted sets that list an agent's threads, or all agents'.
func (p *partition) threadSets(ctx context.Context, agent string, owner *string) ([]string, error) {
	sets := []string{"a:" + agentName(agent)}
	if agent == "" {
		r, err := p.run(ctx, agentsScript, "", nil)
		if err != nil {
			return nil, err
		}
		for sets = nil; r.more(); {
			sets = append(sets, r.text())
		}
		sets = slices.DeleteFunc(sets, func(field string) bool { return !strings.HasPrefix(field, "a:") })
	}
	for i := 0; owner != nil && i < len(sets); i++ {
		sets[i] = "o:" + strings.TrimPrefix(sets[i], "a:") + ":" + *owner
	}
	return sets, nil
}

func (s *store) Threads(ctx context.Context, query checkpoint.ThreadQuery) (*checkpoint.ThreadPage, error) {
	start, below, err := paging.ThreadStart(query)
	if err != nil {
		return nil, err
	}
	page, err := listing{
		sets:  func(p *partition) ([]string, error) { return p.threadSets(ctx, query.Agent, paging.Owner(query)) },
		field: "k", start: start, high: below, limit: paging.Limit(query.Limit),
	}.page(ctx, s.partitions)
	if err != nil {
		return nil, err
	}
	threads := &checkpoint.ThreadPage{Total: page.Total, Next: page.Next}
	for _, entry := range page.Entries {
		key, err := parseKey(entry.Value)
		if err != nil {
			return nil, err
		}
		threads.Threads = append(threads.Threads, checkpoint.ThreadInfo{Key: key, Active: wire.FromMicros(entry.Rank)})
	}
	return threads, nil
}

func (s *store) ScanThreads(ctx context.Context, owner *string) iter.Seq2[checkpoint.ThreadID, error] {
	type source struct {
		*partition
		set string
	}
	var sources []source
	for _, p := range s.partitions {
		sets, err := p.threadSets(ctx, "", owner)
		if err != nil {
			return paging.Failed[checkpoint.ThreadID](err)
		}
		for _, set := range sets {
			sources = append(sources, source{p, set})
		}
	}
	return paging.Scan(sources, func(in source, from string) (ids []checkpoint.ThreadID, next string, err error) {
		r, err := in.run(ctx, scanScript, "", args{}.text(in.set).text(cmp.Or(from, "0")))
		if next = r.text(); next == "0" {
			next = ""
		}
		for pairs := r.list(); err == nil && pairs.more(); pairs.text() {
			var id checkpoint.ThreadID
			id, err = checkpoint.ParseThreadID(pairs.text())
			ids = append(ids, id)
		}
		return ids, next, err
	})
}
