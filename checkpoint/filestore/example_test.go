package filestore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/cairn/cairn/checkpoint/filestore"
)

func Example() {
	dir, err := os.MkdirTemp("", "cairn")
	if err != nil {
		log.Fatal(err)
	}
	path := filepath.Join(dir, "data.db")
	store, err := filestore.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer store.Close()

	_, err = filestore.Open(path)
	fmt.Println(store.Ping(context.Background()), errors.Is(err, filestore.ErrInUse))
	// Output: <nil> true
}
