package redisstore_test

import (
	"context"
	"fmt"

	"github.com/cairn/cairn/checkpoint/redisstore"
)

// The URL is checked before anything is dialled. This one lacks cluster=true.
func Example() {
	store, err := redisstore.Open(context.Background(), "redis://cairn:secret@127.0.0.1:7000?addr=127.0.0.1:7001")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer store.Close()
	// Output: bad Redis URL: addr needs cluster=true or master_name
}
