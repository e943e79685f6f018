// Package console serves the web console, which is embedded in the binary.
//
// The pages are plain ES modules in web/, with no build step: lib/ talks to the
// server, ui/ holds the pieces that views share, and views/ has the pages. They
// hold no data, so they need no credentials; the admin API does.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed web/*.html web/*.js web/*.svg web/styles web/lib/*.js web/ui web/views
//go:embed web/third_party/*/*.js web/third_party/*/LICENSE*
var files embed.FS

// policy lets the pages load only their own files, and bars every way of
// turning a string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes does not ask the system, whose table on Windows may call a script plain text.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Serve answers a request for /console or a path below it.
func Serve(w http.ResponseWriter, r *http.Request) {
	name, below := strings.CutPrefix(r.URL.Path, "/console/")
	if !below {
		w.Header().Set("Location", "console/") // relative, so that a proxy's prefix stays
		w.WriteHeader(http.StatusFound)
		return
	}
	if name == "" {
		name = "index.html"
	}
	content, err := files.ReadFile("web/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	if mediaType, ok := mediaTypes[path.Ext(name)]; ok {
		header.Set("Content-Type", mediaType)
	}
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
