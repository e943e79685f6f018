// Package archive exports a store's threads and documents to a stream, and
// imports them into any other store. It is both the backup and the way from one
// back end to another.
package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/internal/wire"
)

// ErrDamaged reports a stream that is cut short, altered, or no archive that
// this program can read.
var ErrDamaged = errors.New("the archive cannot be read")

// workers is how many store calls are under way at once, so that they share
// disk syncs and round trips. It also bounds the threads held in memory.
const workers = 32

// Options tune an export or an import.
type Options struct {
	// Owner, if set, selects one owner's threads and documents.
	Owner *string
	// SkipExisting makes Import pass over what the store already has.
	SkipExisting bool
	// Progress, if set, is told the counts as they grow, one call at a time.
	Progress func(Counts)
}

// Counts says how much was moved.
type Counts struct {
	Threads   int `json:"threads"`
	Documents int `json:"documents"`
	Skipped   int `json:"skipped"` // already in the store, or expired since the export
}

// job is one export or import.
type job struct {
	Options
	store checkpoint.Store
	group *errgroup.Group

	mu     sync.Mutex
	counts Counts
}

// run calls walk, which hands work to the group, and waits for all of it. When
// walk fails, the work that it has handed over is still finished.
func run(ctx context.Context, store checkpoint.Store, options Options, walk func(context.Context, *job) error) (Counts, error) {
	j := &job{Options: options, store: store}
	j.group, ctx = errgroup.WithContext(ctx)
	j.group.SetLimit(workers)
	walkErr := walk(ctx, j)
	if err := j.group.Wait(); err != nil {
		return j.counts, err
	}
	return j.counts, walkErr
}

func (j *job) count(counter *int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if *counter++; j.Progress != nil {
		j.Progress(j.counts)
	}
}

// Export writes an archive of a store that may be in use. Each thread is whole
// and as it stood at one instant; different threads, at different instants.
func Export(ctx context.Context, store checkpoint.Store, w io.Writer, options Options) (Counts, error) {
	out := newFrameWriter(w)
	counts, err := run(ctx, store, options, func(ctx context.Context, j *job) error {
		seen := map[checkpoint.ThreadID]struct{}{}
		for id, err := range store.ScanThreads(ctx, options.Owner) {
			if err != nil {
				return err
			}
			if _, again := seen[id]; !again {
				seen[id] = struct{}{}
				j.group.Go(func() error { return j.exportThread(ctx, id, out) })
			}
		}
		for doc, err := range store.ScanDocuments(ctx, options.Owner) {
			if err == nil {
				err = out.write(documentFrame, wire.Encode(nil, &doc, wire.Document))
			}
			if err != nil {
				return err
			}
			j.count(&j.counts.Documents)
		}
		return nil
	})
	if err == nil {
		err = out.finish()
	}
	if err != nil {
		return counts, fmt.Errorf("export: %w", err)
	}
	return counts, nil
}

func (j *job) exportThread(ctx context.Context, id checkpoint.ThreadID, out *frameWriter) error {
	dump, err := j.store.Dump(ctx, id)
	if errors.Is(err, checkpoint.ErrNotFound) { // deleted since the scan
		return nil
	} else if err != nil {
		return fmt.Errorf("thread %s: %w", id, err)
	}
	if err := out.write(threadFrame, wire.Encode(nil, dump, describeDump)); err != nil {
		return err
	}
	j.count(&j.counts.Threads)
	return nil
}

// Import adds an archive's contents to a store. It never replaces anything: a
// thread or document that is already there is checkpoint.ErrExists, unless
// SkipExisting is set. Each thread arrives whole or not at all, so an import
// that failed can be run again with SkipExisting.
func Import(ctx context.Context, store checkpoint.Store, r io.Reader, options Options) (Counts, error) {
	counts, err := run(ctx, store, options, func(ctx context.Context, j *job) error {
		in, err := newFrameReader(r)
		for kind := byte(0); err == nil && kind != endFrame; {
			var payload []byte
			if kind, payload, err = in.read(); err == nil {
				err = j.importFrame(ctx, kind, payload)
			}
		}
		return err
	})
	if err != nil {
		return counts, fmt.Errorf("import stopped after %d threads and %d documents, which stay: %w", counts.Threads, counts.Documents, err)
	}
	return counts, nil
}

func (j *job) importFrame(ctx context.Context, kind byte, payload []byte) error {
	var dump checkpoint.Dump
	var doc checkpoint.Document
	switch {
	case kind == endFrame:
		return nil
	case kind == threadFrame && wire.Decode(payload, &dump, describeDump) == nil:
		what := fmt.Sprintf("thread %q of agent %q", dump.Key.Context, dump.Key.Agent)
		j.add(what, dump.Key.Owner, &j.counts.Threads, func() error { return j.store.Restore(ctx, &dump) })
	case kind == documentFrame && wire.Decode(payload, &doc, wire.Document) == nil:
		j.add(fmt.Sprintf("document %q", doc.Key), doc.Owner, &j.counts.Documents, func() error { return j.importDocument(ctx, doc) })
	default:
		return fmt.Errorf("%w: one of its entries does not decode", ErrDamaged)
	}
	return ctx.Err()
}

// errNeedless is for a document that has expired, or that the store has already.
var errNeedless = errors.New("nothing to import")

// add stores one thing in the background, if its owner is wanted, and counts it.
func (j *job) add(what, owner string, counter *int, put func() error) {
	if j.Owner != nil && *j.Owner != owner {
		return
	}
	j.group.Go(func() error {
		switch err := put(); {
		case err == nil:
			j.count(counter)
		case errors.Is(err, errNeedless), errors.Is(err, checkpoint.ErrExists) && j.SkipExisting:
			j.count(&j.counts.Skipped)
		case errors.Is(err, checkpoint.ErrExists):
			return fmt.Errorf("%s, owned by %q: %w; delete it first, or skip existing ones", what, owner, err)
		default:
			return fmt.Errorf("%s, owned by %q: %w", what, owner, err)
		}
		return nil
	})
}

func (j *job) importDocument(ctx context.Context, doc checkpoint.Document) error {
	var ttl time.Duration
	if !doc.Expires.IsZero() {
		if ttl = time.Until(doc.Expires); ttl <= 0 {
			return errNeedless
		}
	}
	switch old, err := j.store.GetDocument(ctx, doc.Owner, doc.Key); {
	case errors.Is(err, checkpoint.ErrNotFound):
		return j.store.PutDocument(ctx, doc.Owner, doc.Key, doc.Value, ttl)
	case err != nil:
		return err
	case bytes.Equal(old.Value, doc.Value):
		return errNeedless
	default:
		return checkpoint.ErrExists
	}
}
