package a2aserver_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
)

type mirrorState struct {
	Text graph.Value[string]
	Data graph.Value[[]string] // each data part's JSON
	Seen graph.Value[seen]
}

// seen is what the mirror learnt of a request.
type seen struct {
	Agent, Owner, Version, Metadata string
	Extensions                      []string
}

// mirror answers with what it saw, as JSON text, and then the data parts that
// it got. It first asks a question if told "ask", and calls any hook.
func mirror(t testing.TB, name string, hooks ...func(context.Context) error) a2aserver.Agent[mirrorState] {
	g := graph.New[mirrorState](name)
	g.Edge(graph.Start, g.Node("look", func(ctx context.Context, s *mirrorState) error {
		if s.Text.Get() == "ask" {
			if _, err := graph.Ask[string](ctx, "sure", "Sure?"); err != nil {
				return err
			}
		}
		for _, hook := range hooks {
			if err := hook(ctx); err != nil {
				return err
			}
		}
		run := nodes.RunFrom(ctx)
		s.Seen.Set(seen{run.Agent, run.Owner, run.ProtocolVersion, toJSON(run.Metadata), run.Extensions})
		return nil
	}))
	app, err := g.Compile()
	require.NoError(t, err)
	return a2aserver.Agent[mirrorState]{
		Graph: app,
		Input: func(m *a2a.Message, s *mirrorState) error {
			var data []string
			for _, part := range m.Parts {
				if _, ok := part.Content.(a2a.Data); ok {
					data = append(data, toJSON(part.Data()))
				}
			}
			s.Text.Set(m.Parts[0].Text())
			s.Data.Set(data)
			return nil
		},
		Output: func(s *mirrorState) []*a2a.Part {
			parts := []*a2a.Part{a2a.NewTextPart(toJSON(s.Seen.Get()))}
			for _, data := range s.Data.Get() {
				parts = append(parts, a2a.NewDataPart(json.RawMessage(data)))
			}
			return parts
		},
	}
}

func toJSON(v any) string {
	raw, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(raw)
}

func seenBy(t *testing.T, task *a2a.Task) (s seen) {
	t.Helper()
	require.Equal(t, a2a.TaskStateCompleted, task.Status.State)
	require.NoError(t, json.Unmarshal([]byte(task.Artifacts[0].Parts[0].Text()), &s))
	return s
}

// rig is a server on real listeners for HTTP and gRPC.
type rig struct {
	t         *testing.T
	url, grpc string
	stop      func()
}

func loopback(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// newRig serves the agents, or else a mirror.
func newRig(t *testing.T, config a2aserver.Config, agents ...a2aserver.Servable) *rig {
	t.Helper()
	config.Listener, config.GRPCListener = loopback(t), loopback(t)
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	if config.Store == nil {
		config.Store = memstore.New()
	}
	if len(agents) == 0 {
		agents = append(agents, mirror(t, "mirror"))
	}
	server, err := a2aserver.New(config, agents...)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()
	r := &rig{t: t, url: "http://" + config.Listener.Addr().String(), grpc: config.GRPCListener.Addr().String()}
	r.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-served)
	})
	t.Cleanup(r.stop)
	return r
}

// binding is one way to talk to an agent.
type binding struct {
	protocol a2a.TransportProtocol
	version  a2a.ProtocolVersion
}

var (
	overRPC    = binding{a2a.TransportProtocolJSONRPC, "1.0"}
	overLegacy = binding{a2a.TransportProtocolJSONRPC, "0.3"}
	overREST   = binding{a2a.TransportProtocolHTTPJSON, "1.0"}
	overGRPC   = binding{a2a.TransportProtocolGRPC, "1.0"}
	plaintext  = grpc.WithTransportCredentials(insecure.NewCredentials())
)

func eachBinding(t *testing.T, test func(*testing.T, binding)) {
	for name, b := range map[string]binding{"rpc": overRPC, "legacy": overLegacy, "rest": overREST, "grpc": overGRPC} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

// client returns the SDK's client for the agent at path, as its card describes it.
func (r *rig) client(path string, b binding) *a2aclient.Client {
	r.t.Helper()
	card, err := agentcard.DefaultResolver.Resolve(r.t.Context(), r.url+path)
	require.NoError(r.t, err)
	var chosen []*a2a.AgentInterface
	for _, offer := range card.SupportedInterfaces {
		if (binding{offer.ProtocolBinding, offer.ProtocolVersion}) == b {
			chosen = append(chosen, offer)
		}
	}
	client, err := a2aclient.NewFromEndpoints(r.t.Context(), chosen, a2agrpc.WithGRPCTransport(plaintext),
		a2aclient.WithCompatTransport(a2av0.Version, a2a.TransportProtocolJSONRPC, a2av0.NewJSONRPCTransportFactory(a2av0.JSONRPCTransportConfig{})))
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, client.Destroy()) })
	return client
}

// with returns a context whose requests carry the headers, given as name and value.
func with(t *testing.T, headers ...string) context.Context {
	params := a2aclient.ServiceParams{}
	for i := 0; i < len(headers); i += 2 {
		params.Append(headers[i], headers[i+1])
	}
	return a2aclient.AttachServiceParams(t.Context(), params)
}

func saying(text string, more ...*a2a.Part) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, append([]*a2a.Part{a2a.NewTextPart(text)}, more...)...)}
}

func mustSend(t *testing.T, ctx context.Context, client *a2aclient.Client, req *a2a.SendMessageRequest) *a2a.Task {
	t.Helper()
	result, err := client.SendMessage(ctx, req)
	require.NoError(t, err)
	return result.(*a2a.Task)
}

// rawReply is an HTTP response, read whole.
type rawReply struct {
	status int
	header http.Header
	body   string
}

// do makes a request such as "GET /tasks", as A2A 1.0 in JSON unless the
// headers say otherwise. An empty value removes a header.
func (r *rig) do(line, body string, headers ...string) rawReply {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	req, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	require.NoError(r.t, err)
	headers = append([]string{"Content-Type", "application/json", "A2A-Version", "1.0"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			req.Header.Del(headers[i])
		}
	}
	req.Host = req.Header.Get("Host")
	res, err := http.DefaultClient.Do(req)
	require.NoError(r.t, err)
	defer res.Body.Close()
	raw, err := io.ReadAll(res.Body)
	require.NoError(r.t, err)
	return rawReply{res.StatusCode, res.Header, string(raw)}
}

func rpcCall(method, params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"` + method + `","params":` + params + `}`
}

// sendParams are those of a 1.0 message with the given parts.
func sendParams(parts string) string {
	return `{"message":{"messageId":"m","role":"ROLE_USER","parts":[` + parts + `]}}`
}

func legacyParams(parts string) string {
	return `{"message":{"kind":"message","messageId":"m","role":"user","parts":[` + parts + `]}}`
}

var hello = rpcCall("SendMessage", sendParams(`{"text":"hello"}`))

// refusal returns the code and text of an error in either HTTP binding.
func (r rawReply) refusal(t *testing.T) (int, string) {
	t.Helper()
	var reply struct {
		Error struct {
			Code    int
			Message string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(r.body[max(0, strings.Index(r.body, "{")):]), &reply), r.body)
	return reply.Error.Code, reply.Error.Message
}
