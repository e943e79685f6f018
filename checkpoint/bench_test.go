package checkpoint_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/filestore"
	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/checkpoint/redisstore"
	"github.com/cairn/cairn/internal/redistest"
)

func BenchmarkHundredCommitsInMemory(b *testing.B) {
	ctx := b.Context()
	commit := &checkpoint.Commit{Records: []checkpoint.Record{{Data: make([]byte, 50)}}}
	b.ReportAllocs()
	for b.Loop() {
		store := memstore.New()
		lease, err := store.Acquire(ctx, checkpoint.Key{}, time.Minute)
		w := checkpoint.NewWriter(ctx, store, lease, time.Minute)
		for i := 0; i < 100 && err == nil; i++ {
			_, err = w.Commit(ctx, commit)
		}
		if w.Close(); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkPage lists 50 cells, with the total of those above a rank.
func BenchmarkPage(b *testing.B) {
	stores := map[string]func(*testing.B) (checkpoint.Store, error){
		"memory": func(*testing.B) (checkpoint.Store, error) { return memstore.New(), nil },
		"file":   func(b *testing.B) (checkpoint.Store, error) { return filestore.Open(filepath.Join(b.TempDir(), "db")) },
		"redis": func(b *testing.B) (checkpoint.Store, error) {
			return redisstore.Open(b.Context(), redistest.Start(b, "appendonly no").URL)
		},
	}
	const epoch, apart = 1_800_000_000_000_000, 277 // microseconds
	for name, open := range stores {
		for _, size := range []int64{1000, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				store, err := open(b)
				require.NoError(b, err)
				defer store.Close()
				for from := int64(0); from < size; from += 1000 {
					cells := make([]checkpoint.Cell, 1000)
					for i := range cells {
						cells[i] = checkpoint.Cell{Name: fmt.Sprint(i), Value: make([]byte, 100), Indexes: []string{"all"}, Rank: epoch + (from+int64(i))*apart}
					}
					_, err := store.Post(b.Context(), checkpoint.Key{Context: fmt.Sprint(from)}, &checkpoint.Post{Cells: cells})
					require.NoError(b, err)
				}
				for b.Loop() {
					page, err := store.List(b.Context(), checkpoint.Query{Indexes: []string{"all"}, MinRank: epoch + size/2*apart, Limit: 50})
					if err != nil || int64(page.Total) != size/2 {
						b.Fatal(page, err)
					}
				}
			})
		}
	}
}
