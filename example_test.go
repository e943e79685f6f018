package cairn_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/cairn/cairn"
)

func Example() {
	module, err := cairn.Source.ReadFile("go.mod")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", bytes.Fields(module)[1])
	// Output: github.com/cairn/cairn
}
