package transport

import (
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	// stallTimeout is how long a client may go without taking a piece of its
	// reply, or giving more of its request, before it is cut off.
	stallTimeout = 30 * time.Second
	piece        = 64 << 10
	// flushDelay lets the events of one burst share a packet.
	flushDelay = time.Millisecond
)

// Pace cuts off a client that stalls, however long its request or stream runs.
// Nothing is queued for a slow client: its handler waits.
func Pace(w http.ResponseWriter, r *http.Request, next http.Handler) {
	paced := &pacedWriter{ResponseWriter: w, conn: *http.NewResponseController(w)}
	defer paced.finish()
	if r.ContentLength != 0 {
		paced.body = pacedBody{ReadCloser: r.Body, conn: &paced.conn}
		paced.body.extend() // net/http reads on after a handler that does not
		r = new(*r)         // and must still find the body that it made
		r.Body = &paced.body
	}
	next.ServeHTTP(paced, r)
}

// Deadlines are best effort throughout: a program that embeds the server may
// hand it a ResponseWriter without them.

type pacedBody struct {
	io.ReadCloser
	conn  *http.ResponseController
	ended bool
}

func (b *pacedBody) extend() { _ = b.conn.SetReadDeadline(time.Now().Add(stallTimeout)) }

func (b *pacedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.ended = b.ended || err == io.EOF; b.ended {
		_ = b.conn.SetReadDeadline(time.Time{}) // or it would end the reply
	} else if err == nil {
		b.extend()
	}
	return n, err
}

type pacedWriter struct {
	http.ResponseWriter
	conn http.ResponseController
	body pacedBody

	mu       sync.Mutex // the timer flushes from its own goroutine
	timer    *time.Timer
	flushDue bool
}

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *pacedWriter) extend() { _ = w.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) }

func (w *pacedWriter) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ResponseWriter.WriteHeader(status)
}

func (w *pacedWriter) Write(p []byte) (written int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for err == nil && written < len(p) {
		w.extend()
		var n int
		n, err = w.ResponseWriter.Write(p[written:min(len(p), written+piece)])
		written += n
	}
	return written, err
}

// Flush sends what was written within flushDelay.
func (w *pacedWriter) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.timer == nil:
		_, _ = w.ResponseWriter.Write(nil) // fixes the headers while the handler is not changing them
		w.timer = time.AfterFunc(flushDelay, w.flushNow)
	case !w.flushDue:
		w.timer.Reset(flushDelay)
	}
	w.flushDue = true
}

func (w *pacedWriter) flushNow() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flushDue {
		w.flushDue = false
		w.extend()
		_ = w.conn.Flush()                       // the next Write reports a failure
		_ = w.conn.SetWriteDeadline(time.Time{}) // HTTP/2 applies it to an idle stream too
	}
}

// finish leaves the rest to net/http, which flushes after the handler.
func (w *pacedWriter) finish() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flushDue = false
	w.extend()
}
