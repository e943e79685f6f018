package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"github.com/cairn/cairn/nodes"
)

// These errors go to the model, so they hold nothing of the connection.
var (
	errNotRun  = errors.New("the tool's server is not available, so the tool did not run")
	errChanged = errors.New("the server has withdrawn or changed this tool, so it did not run")
	errLost    = errors.New("the connection to the tool's server was lost during the call")
	errSilent  = errors.New("the tool's server did not answer in time, and the call was cancelled")
)

// cancelTime is how long a session stays open to pass on a cancellation.
const cancelTime = time.Second

// call is one request to run a tool.
type call struct {
	// delivered says that the server may have begun. The transports set it.
	delivered atomic.Bool

	mu       sync.Mutex
	progress func(string) // nil once the call has returned
}

type callKey struct{}

// setDelivered records on the call that ctx belongs to, if any, whether its
// request has reached the server.
func setDelivered(ctx context.Context, delivered bool) {
	if c, ok := ctx.Value(callKey{}).(*call); ok {
		c.delivered.Store(delivered)
	}
}

// call runs a tool. After a failure of the connection it tries once more, if
// the server cannot have begun or the tool is safe to repeat.
func (c *client) call(ctx context.Context, t *tool, arguments json.RawMessage) (nodes.Result, error) {
	failure := errNotRun
	for range 2 {
		s, tools, err := c.current(ctx)
		if err != nil {
			break
		}
		i := slices.IndexFunc(tools, func(now *tool) bool { return now.remoteName == t.remoteName })
		if i < 0 || tools[i].needsApproval && !t.needsApproval {
			if errors.Is(failure, errNotRun) {
				failure = errChanged
			}
			break
		}
		result, delivered, err := c.request(ctx, s, t, arguments)
		refusal, refused := serverError(err)
		switch {
		case err == nil:
			return resultOf(result), nil
		case ctx.Err() != nil:
			return nodes.Result{}, ctx.Err()
		case errors.Is(err, errSilent):
			c.changed.Store(true) // listing again replaces a server that hangs
			return nodes.Result{}, t.outcome(errSilent)
		case refused && delivered:
			return nodes.Result{}, refusal
		}
		c.log.WarnContext(ctx, "an MCP call failed", "tool", t.remoteName, "error", c.secrets.Replace(err.Error()))
		s.drop()
		if delivered {
			if failure = t.outcome(errLost); !t.repeatable || !tools[i].repeatable {
				break
			}
		} else if refused && errors.Is(failure, errNotRun) {
			failure = fmt.Errorf("%w: %s", errNotRun, c.secrets.Replace(refusal.Error()))
		}
	}
	if ctx.Err() != nil {
		return nodes.Result{}, ctx.Err()
	}
	return nodes.Result{}, failure
}

// outcome adds what the model should know of a call that gave no result.
func (t *tool) outcome(err error) error {
	if t.repeatable {
		return err
	}
	return fmt.Errorf("%w. The outcome is unknown: it may have taken effect, so check before you call it again", err)
}

// serverError returns the JSON-RPC error that the server answered with, if it did.
func serverError(err error) (*jsonrpc.Error, bool) {
	const closing, rejected = -32004, -32005 // the SDK's own, for faults of the connection
	e, ok := errors.AsType[*jsonrpc.Error](err)
	return e, ok && e.Code != closing && e.Code != rejected && !errors.Is(err, sdk.ErrConnectionClosed)
}

func (c *client) request(ctx context.Context, s *session, t *tool, arguments json.RawMessage) (_ *sdk.CallToolResult, delivered bool, _ error) {
	if !s.calls.TryRLock() {
		return nil, false, sdk.ErrConnectionClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(errClosed) })()
	timer := time.AfterFunc(c.server.Timeout, func() { cancel(errSilent) })
	defer timer.Stop()

	token := rand.Text()
	current := &call{progress: func(text string) {
		timer.Reset(c.server.Timeout)
		nodes.Progress(ctx, text)
	}}
	c.progress.Store(token, current)
	defer func() {
		c.progress.Delete(token)
		current.mu.Lock()
		defer current.mu.Unlock()
		current.progress = nil
	}()

	params := &sdk.CallToolParams{Name: t.remoteName, Arguments: arguments, Meta: sdk.Meta{}}
	trace := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(ctx, trace)
	for key, value := range trace {
		params.Meta[key] = value
	}
	params.SetProgressToken(token)
	result, err := s.CallTool(context.WithValue(ctx, callKey{}, current), params)
	if err != nil && ctx.Err() != nil {
		// The SDK tells the server in the background, which closing would prevent.
		time.AfterFunc(cancelTime, s.calls.RUnlock)
		return nil, current.delivered.Load(), context.Cause(ctx)
	}
	s.calls.RUnlock()
	return result, current.delivered.Load(), err
}

func (c *client) onProgress(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
	token, _ := req.Params.ProgressToken.(string)
	found, _ := c.progress.Load(token)
	current, ok := found.(*call)
	if !ok {
		return
	}
	text := req.Params.Message
	if text == "" {
		text = fmt.Sprintf("%s: %g", c.name, req.Params.Progress)
		if req.Params.Total > 0 {
			text += fmt.Sprintf(" of %g", req.Params.Total)
		}
	}
	current.mu.Lock()
	defer current.mu.Unlock()
	if current.progress != nil {
		current.progress(text)
	}
}
