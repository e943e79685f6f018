package transport

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pipeListener yields one in-memory connection, whose deadlines follow a
// bubble's clock and which buffers nothing.
type pipeListener struct {
	net.Conn
	pending chan net.Conn
}

func (l pipeListener) Addr() net.Addr { return l.LocalAddr() }
func (l pipeListener) Close() error   { close(l.pending); return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.pending; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// dialPaced sends the start of a request, whose body is to be two bytes, to a
// paced handler.
func dialPaced(t *testing.T, body string, handler http.HandlerFunc) net.Conn {
	client, conn := net.Pipe()
	listener := pipeListener{conn, make(chan net.Conn, 1)}
	listener.pending <- conn
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { Pace(w, r, handler) })}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		client.Close()
		server.Close()
		time.Sleep(time.Minute) // net/http lingers over a connection that it closes
	})
	_, err := io.WriteString(client, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n"+body)
	require.NoError(t, err)
	return client
}

func TestAStalledReaderIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, failed := time.Now(), make(chan error)
		dialPaced(t, "{}", func(w http.ResponseWriter, _ *http.Request) {
			_, err := w.Write(make([]byte, 1<<20))
			failed <- err
		})
		assert.ErrorIs(t, <-failed, os.ErrDeadlineExceeded)
		assert.Equal(t, stallTimeout, time.Since(start))
	})
}

func TestAStalledSenderIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failed := make(chan error)
		dialPaced(t, "{", func(_ http.ResponseWriter, r *http.Request) {
			_, err := io.ReadAll(r.Body)
			failed <- err
		})
		assert.ErrorIs(t, <-failed, os.ErrDeadlineExceeded)
	})
}

func TestASlowReaderAndAQuietStreamAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pieces = 8
		client := dialPaced(t, "{}", func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.ReadAll(r.Body)
			w.(http.Flusher).Flush()
			time.Sleep(time.Hour)
			assert.NoError(t, r.Context().Err())
			_, err := w.Write(make([]byte, pieces*piece))
			assert.NoError(t, err)
		})
		start := time.Now()
		res, err := http.ReadResponse(bufio.NewReader(client), nil)
		require.NoError(t, err)
		defer res.Body.Close()
		assert.Equal(t, flushDelay, time.Since(start))
		for range pieces {
			_, err := io.CopyN(io.Discard, res.Body, piece)
			require.NoError(t, err)
			time.Sleep(stallTimeout / 3)
		}
	})
}
