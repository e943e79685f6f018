package a2aserver_test

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/a2aserver/access"
)

func nested(levels int) *a2a.Part {
	var value any = "core"
	for range levels {
		value = map[string]any{"in": value}
	}
	return a2a.NewDataPart(value)
}

func TestSizeAndDepthAreLimited(t *testing.T) {
	r := newRig(t, a2aserver.Config{Limits: a2aserver.Limits{RequestBytes: 4096}})
	eachBinding(t, func(t *testing.T, b binding) {
		client := r.client("", b)
		_, err := client.SendMessage(t.Context(), saying(strings.Repeat("x", 4097)))
		assert.ErrorContains(t, err, "4096")
		_, err = client.SendMessage(t.Context(), saying("deep", nested(a2aserver.DefaultDepth+1)))
		assert.ErrorIs(t, err, a2a.ErrInvalidRequest)
		assert.ErrorContains(t, err, "64 levels")
		mustSend(t, t.Context(), client, saying(strings.Repeat("[", 3000), nested(50)))
	})
}

// endless is a body of unknown length that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func TestAnEndlessBodyIsRefused(t *testing.T) {
	r := newRig(t, a2aserver.Config{Limits: a2aserver.Limits{RequestBytes: 4096}})
	res, err := http.Post(r.url+"/message:send", "application/json", io.MultiReader(strings.NewReader("{"), endless{}))
	require.NoError(t, err)
	defer res.Body.Close()
	assert.Equal(t, http.StatusRequestEntityTooLarge, res.StatusCode)
}

// once is a rate that allows one request in a test's lifetime.
var once = a2aserver.Limits{Rate: 0.0001}

func TestEachCallerHasItsOwnRate(t *testing.T) {
	eachBinding(t, func(t *testing.T, b binding) {
		r := newRig(t, a2aserver.Config{Access: keys, Limits: once})
		client := r.client("", b)
		for _, caller := range [][]string{as("app"), as("web", access.UserHeader, "1"), as("web", access.UserHeader, "2")} {
			mustSend(t, with(t, caller...), client, saying("hello"))
			_, err := client.SendMessage(with(t, caller...), saying("hello"))
			assert.Regexp(t, "429|slow down", err)
		}
		refused := r.do("POST /", hello, as("app")...)
		assert.Equal(t, http.StatusTooManyRequests, refused.status)
		assert.NotEmpty(t, refused.header.Get("Retry-After"))
	})
}

func TestPublicCallersAreRatedByAddress(t *testing.T) {
	statuses := func(proxies []netip.Prefix, forwarded ...string) (all []int) {
		r := newRig(t, a2aserver.Config{Access: access.Config{Mode: access.Public}, Limits: once, TrustedProxies: proxies})
		for _, from := range forwarded {
			all = append(all, r.do("POST /", hello, "X-Forwarded-For", from).status)
		}
		return all
	}
	assert.Equal(t, []int{200, 429}, statuses(nil, "192.0.2.1", "192.0.2.2"), "anyone can write that header")
	assert.Equal(t, []int{200, 200, 429, 200, 429}, statuses([]netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
		"192.0.2.1", "192.0.2.2", "192.0.2.3, 192.0.2.2", "2001:db8::1", "2001:db8::2"))
}

func TestAFullReplicaSaysToTryAgain(t *testing.T) {
	started, release := make(chan bool), make(chan bool)
	r := newRig(t, a2aserver.Config{Limits: a2aserver.Limits{Runs: 1}}, mirror(t, "mirror", func(context.Context) error {
		close(started)
		<-release
		return nil
	}))
	defer close(release)
	first := saying("hello")
	first.Config = &a2a.SendMessageConfig{ReturnImmediately: true}
	mustSend(t, t.Context(), r.client("", overRPC), first)
	<-started

	for _, line := range []string{"POST /message:send", "POST /message:stream"} {
		refused := r.do(line, sendParams(`{"text":"hello"}`))
		assert.Equal(t, http.StatusTooManyRequests, refused.status)
		assert.Contains(t, refused.body, "RESOURCE_EXHAUSTED")
		assert.NotEmpty(t, refused.header.Get("Retry-After"))
	}
	code, _ := r.do("POST /", hello).refusal(t)
	assert.Equal(t, -32000, code)
}
