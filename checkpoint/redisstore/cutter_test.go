package redisstore_test

import (
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// cutter relays connections to a test's server. Setting cut drops the next
// reply, and the connection with it.
func cutter(t *testing.T, addr string) (url string, cut *atomic.Bool) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	cut = new(atomic.Bool)
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", addr)
		if err != nil {
			return
		}
		go func() {
			defer server.Close()
			_, _ = io.Copy(server, client)
		}()
		for buf := make([]byte, 4096); err == nil; {
			var n int
			if n, err = server.Read(buf); err != nil || cut.Swap(false) {
				return
			}
			_, err = client.Write(buf[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return "redis://" + listener.Addr().String(), cut
}
