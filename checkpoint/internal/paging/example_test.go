package paging_test

import (
	"fmt"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/internal/paging"
)

func Example() {
	page := paging.Cut([]checkpoint.Entry{{Name: "old", Rank: 1}, {Name: "new", Rank: 2}}, 2, 1)
	after, err := paging.Start(page.Next)
	fmt.Println("the next page starts after", after.Name, err)
	// Output: the next page starts after new <nil>
}
