package storetest_test

import (
	"testing"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/checkpoint/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(*testing.T) checkpoint.Store { return memstore.New() })
}

// A back end's whole conformance test is one call, as in TestConformance above.
func Example() {
	test := func(t *testing.T) {
		storetest.Run(t, func(*testing.T) checkpoint.Store { return memstore.New() })
	}
	_ = test // name it TestSomething in a _test.go file
}
