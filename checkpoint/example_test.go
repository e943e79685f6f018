package checkpoint_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/memstore"
)

func Example() {
	ctx, store := context.Background(), memstore.New()
	key := checkpoint.Key{Owner: "ada", Agent: "notes", Context: "monday"}

	lease, err := store.Acquire(ctx, key, 10*time.Second)
	if err != nil {
		log.Fatal(err)
	}
	w := checkpoint.NewWriter(ctx, store, lease, 10*time.Second)
	_, err = w.Commit(ctx, &checkpoint.Commit{
		Records: []checkpoint.Record{{Kind: 'n', Format: 1, Data: []byte("buy milk")}},
		Release: true,
	})
	w.Close()
	if err != nil {
		log.Fatal(err)
	}

	view, err := store.Read(ctx, key.ID(), checkpoint.Read{Limit: 10})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d: %s\n", view.Head.Position, view.Records[0].Data)
	// Output: 1: buy milk
}
