package memstore_test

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

	// Anyone can post to a thread; its next holder finds the letter.
	if _, err := store.Post(ctx, key, &checkpoint.Post{Data: []byte("buy milk")}); err != nil {
		log.Fatal(err)
	}
	work, err := store.Claim(ctx, []string{"notes"}, time.Minute, 10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", work[0].Key.Context, work[0].Lease.Inbox[0].Data)
	// Output: monday: buy milk
}
