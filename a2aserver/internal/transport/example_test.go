package transport_test

import (
	"fmt"
	"net/http/httptest"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/engine"
	"github.com/cairn/cairn/a2aserver/internal/transport"
)

func ExampleRefuse() {
	reply := httptest.NewRecorder()
	transport.Refuse(reply, a2a.NewError(engine.ErrUnavailable, "the store is away"))
	fmt.Println(reply.Code, "and retry after", reply.Header().Get("Retry-After"))
	// Output: 503 and retry after 1
}
