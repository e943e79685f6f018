package remote_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/nodes"
)

// serveClerk serves an agent that tries one payment.
func serveClerk(t *testing.T, opts ...nodes.ToolOption) (server *agenttest.Server, paid *atomic.Int32) {
	paid = new(atomic.Int32)
	pay := nodes.Func("pay", "", func(context.Context, struct{}) (int32, error) { return paid.Add(1), nil }, opts...)
	app, err := react.New(react.Config{Model: agenttest.NewModel(agenttest.Call("pay", nil), agenttest.Say("Over to you.")), Tools: []*nodes.Tool{pay}})
	require.NoError(t, err)
	return agenttest.Serve(t, a2aserver.Agent[react.State]{Graph: app}), paid
}

func TestApprovalPassesThroughTwoServers(t *testing.T) {
	clerk, paid := serveClerk(t, nodes.NeedsApproval(nodes.Approval{}))
	l := newLead(t, clerk.URL, "Pay")
	front := agenttest.Serve(t, a2aserver.Agent[react.State]{Graph: l.app()})
	chat := front.Chat()
	turn := chat.Send("Go")
	require.Equal(t, a2a.TaskStateInputRequired, turn.State())
	require.Contains(t, turn.Text(), "Approve pay")

	clerk.Restart()
	front.Restart(a2aserver.Agent[react.State]{Graph: l.app()})
	require.Equal(t, "Over.", chat.Send("yes").Text())
	require.Equal(t, "Over to you.", l.told())
	require.EqualValues(t, 1, paid.Load())
}

func TestRoleAtTheOtherEndIsWaitedFor(t *testing.T) {
	clerk, paid := serveClerk(t, nodes.NeedsApproval(nodes.Approval{Role: "boss"}))
	l := newLead(t, clerk.URL, "Pay")
	l.cutOff(l.begin()) // the wait shows as progress, not as a question
	require.Zero(t, paid.Load())

	waiting, err := clerk.Client().ListTasks(t.Context(), &a2a.ListTasksRequest{Status: a2a.TaskStateAuthRequired})
	require.NoError(t, err)
	require.Len(t, waiting.Tasks, 1)
	withdraw := a2a.NewMessageForTask(a2a.MessageRoleUser, waiting.Tasks[0], a2a.NewTextPart("withdraw"))
	for event, err := range l.thread().StreamResume(t.Context()) {
		require.NoError(t, err)
		if _, ok := event.Value.(nodes.ProgressEvent); ok {
			_, err := clerk.Client().SendMessage(t.Context(), &a2a.SendMessageRequest{Message: withdraw})
			require.NoError(t, err)
		}
	}
	require.Equal(t, "Over to you.", l.told())
	require.Zero(t, paid.Load())
}

// deaf delivers requests and, in place of the first call's reply, ends our run.
type deaf struct{ cancel context.CancelFunc }

func (d deaf) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || strings.HasSuffix(request.URL.Path, ".json") {
		return response, err
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	d.cancel()
	return nil, context.Canceled
}

func TestLostFirstReplyIsMadeGoodByASafeRetry(t *testing.T) {
	clerk, paid := serveClerk(t)
	l := newLead(t, clerk.URL, "Pay")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l.transport = deaf{cancel}
	_, err := l.thread().Run(ctx, react.Say("Go"))
	require.ErrorIs(t, err, context.Canceled)
	require.EqualValues(t, 1, paid.Load())

	l.transport = nil
	l.finish(l.thread().StreamResume(t.Context()))
	require.Equal(t, "Over to you.", l.told())
	require.EqualValues(t, 1, paid.Load())
}
