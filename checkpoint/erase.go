package checkpoint

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Erased counts what Erase removed.
type Erased struct {
	Threads   int `json:"threads"`
	Documents int `json:"documents"`
}

// Erase removes all threads and documents of one owner, and fences the runs on
// them. What the owner makes meanwhile may stay. After an error, call it again.
func Erase(ctx context.Context, store Store, owner string) (Erased, error) {
	var threads, documents atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32) // so that they share syncs and round trips
	group.Go(func() error {
		for id, err := range store.ScanThreads(ctx, &owner) {
			if err != nil {
				return err
			}
			group.Go(func() error {
				deleted, err := store.Delete(ctx, id, time.Time{})
				if deleted {
					threads.Add(1)
				}
				return err
			})
		}
		for doc, err := range store.ScanDocuments(ctx, &owner) {
			if err != nil {
				return err
			}
			group.Go(func() error {
				err := store.DeleteDocument(ctx, owner, doc.Key)
				if err == nil {
					documents.Add(1)
				}
				return err
			})
		}
		return nil
	})
	err := group.Wait()
	if err != nil {
		err = fmt.Errorf("erase %q, which is partly done: %w", owner, err)
	}
	return Erased{Threads: int(threads.Load()), Documents: int(documents.Load())}, err
}
