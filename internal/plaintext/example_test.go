package plaintext_test

import (
	"fmt"

	"github.com/cairn/cairn/internal/plaintext"
)

func ExampleDecode() {
	for _, raw := range []string{"café", "\xef\xbb\xbfcafé", "\xff\xfec\x00a\x00f\x00\xe9\x00", "caf\xe9"} {
		text, _ := plaintext.Decode([]byte(raw), "")
		fmt.Printf("%q\n", text)
	}
	// Output:
	// "café"
	// "café"
	// "café"
	// "café"
}
