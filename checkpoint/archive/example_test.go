package archive_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/archive"
	"github.com/cairn/cairn/checkpoint/memstore"
)

func Example() {
	ctx, from, to := context.Background(), memstore.New(), memstore.New()
	if _, err := from.Post(ctx, checkpoint.Key{Owner: "ada"}, &checkpoint.Post{Data: []byte("hello")}); err != nil {
		log.Fatal(err)
	}

	var backup bytes.Buffer
	if _, err := archive.Export(ctx, from, &backup, archive.Options{}); err != nil {
		log.Fatal(err)
	}
	counts, err := archive.Import(ctx, to, &backup, archive.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%+v\n", counts)
	// Output: {Threads:1 Documents:0 Skipped:0}
}
