package admin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/cairn/cairn/a2aserver/access"
	"github.com/cairn/cairn/a2aserver/internal/admin"
	"github.com/cairn/cairn/nodes"
)

func Example() {
	request, reply := httptest.NewRequest(http.MethodGet, "/api/threads", nil), httptest.NewRecorder()
	ctx := access.WithCaller(request.Context(), nodes.Caller{ID: "key:ada"})
	admin.New(admin.Config{Mode: access.Private}).ServeHTTP(reply, request.WithContext(ctx))
	fmt.Print(reply.Body)
	// Output: {"error":{"code":403,"status":"PERMISSION_DENIED","message":"this needs the role operator"}}
}
