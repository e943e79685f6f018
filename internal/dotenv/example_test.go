package dotenv_test

import (
	"fmt"

	"github.com/cairn/cairn/internal/dotenv"
)

func ExampleRead() {
	fmt.Println(dotenv.Read("testdata/sample.env"))
	// Output: map[CAIRN_STORE:redis://:pa$word@localhost PASSWORD:pa$word] <nil>
}
