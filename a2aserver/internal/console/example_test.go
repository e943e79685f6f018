package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/cairn/cairn/a2aserver/internal/console"
)

func ExampleServe() {
	reply := httptest.NewRecorder()
	console.Serve(reply, httptest.NewRequest(http.MethodGet, "/console/main.js", nil))
	fmt.Println(reply.Code, reply.Header().Get("Content-Type"))
	// Output: 200 text/javascript; charset=utf-8
}
