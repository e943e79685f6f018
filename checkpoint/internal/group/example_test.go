package group_test

import (
	"fmt"

	"github.com/cairn/cairn/checkpoint/internal/group"
)

func Example() {
	queue := group.Queue[string]{Run: func(batch []string) { fmt.Println("one sync for", batch) }}
	queue.Do("a lone write")
	// Output: one sync for [a lone write]
}
