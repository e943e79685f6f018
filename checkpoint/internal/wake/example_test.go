package wake_test

import (
	"fmt"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/internal/wake"
)

func Example() {
	var hub wake.Hub
	id := checkpoint.Key{Context: "monday"}.ID()
	woken, stop := hub.Follow(id)
	defer stop()
	hub.Wake(id)
	hub.Wake(id)
	fmt.Println("wake-ups waiting:", len(woken))
	// Output: wake-ups waiting: 1
}
