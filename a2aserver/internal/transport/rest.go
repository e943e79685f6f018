package transport

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// IsRESTPath reports whether HTTP+JSON defines anything at or below a path.
func IsRESTPath(path string) bool {
	return strings.HasPrefix(path, "/message:") || strings.HasPrefix(path, "/tasks") || path == "/extendedAgentCard"
}

func (t *Transports) serveREST(x *exchange, w http.ResponseWriter, r *http.Request, path string) {
	r.URL = &url.URL{Path: path, RawQuery: r.URL.RawQuery}
	mender := &restWriter{ResponseWriter: w, x: x, r: r}
	t.rest.ServeHTTP(mender, r)
	if r.Method == http.MethodDelete && x.dispatched() && x.err() == nil {
		_, _ = w.Write([]byte("{}\n")) // the SDK promises JSON and sends nothing
	}
}

// restWriter replaces the SDK's errors where they lack a cause or a fitting status.
type restWriter struct {
	http.ResponseWriter
	x        *exchange
	r        *http.Request
	replaced bool
}

func (w *restWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w *restWriter) WriteHeader(status int) {
	var err error
	switch {
	case status == http.StatusOK:
	case !w.x.dispatched():
		err = w.undecodable(status)
	case passing(w.x.err()):
		err = w.x.err()
	}
	if w.replaced = err != nil; w.replaced {
		w.x.refuseHTTP(w.ResponseWriter, err)
		return
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *restWriter) Write(p []byte) (int, error) {
	if w.replaced {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

// undecodable says why the SDK gave up on a request with the given status.
func (w *restWriter) undecodable(status int) error {
	path := w.r.URL.Path
	var params any
	switch {
	case status != http.StatusBadRequest:
	case w.r.Method == http.MethodGet:
		return refuse(a2a.ErrInvalidParams, "the query cannot be read: pageSize and historyLength are whole numbers, "+
			"includeArtifacts is true or false, and statusTimestampAfter is an RFC 3339 time")
	case strings.HasPrefix(path, "/message:"):
		params = new(a2a.SendMessageRequest)
	case strings.HasSuffix(path, "/pushNotificationConfigs"):
		params = new(a2a.PushConfig)
	}
	if params == nil {
		return refuse(a2a.ErrMethodNotFound, "there is no operation %.10s %.100s", w.r.Method, path)
	}
	return refuse(a2a.ErrInvalidParams, "the body cannot be read: %.300v", json.Unmarshal(w.x.body.raw, params))
}
