package adminapi_test

import (
	"fmt"

	"github.com/cairn/cairn/internal/adminapi"
)

func ExampleQuery() {
	fmt.Println(adminapi.Query("owner", "key:ada", "agent", "").Encode())
	// Output: owner=key%3Aada
}
