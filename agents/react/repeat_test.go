package react_test

import (
	"context"
	"errors"
	"testing"

	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
)

func TestHookThatTriesAgainNeedsASecondApproval(t *testing.T) {
	for action, want := range map[nodes.Action][]int{nodes.Refuse: {5}, nodes.Approve: {5, 5}} {
		l := &ledger{first: func(context.Context) error { return errors.New("no reply from the bank") }}
		cfg := with(l.tool(byOwner))
		cfg.AroundTool = func(ctx context.Context, _ *react.State, call nodes.Call, next nodes.ToolFunc) (nodes.Result, error) {
			result, err := next(ctx, call)
			if err != nil && !graph.IsPause(err) {
				return next(ctx, call)
			}
			return result, err
		}
		c := newChat(t, cfg, call("pay", amount{5}), say("Done."))
		c.decide(c.decide(c.send("Pay"), approve), nodes.Decision{Action: action})
		require.Equal(t, want, l.paid, action)
	}
}

func TestHookThatAsksAfterACallDoesNotRepeatIt(t *testing.T) {
	start := func() (*chat, *ledger) {
		l := new(ledger)
		cfg := with(l.tool())
		cfg.AroundTool = func(ctx context.Context, _ *react.State, call nodes.Call, next nodes.ToolFunc) (nodes.Result, error) {
			result, err := next(ctx, call)
			if err == nil {
				_, err = graph.Ask[bool](ctx, "review", "May the model see this?")
			}
			return result, err
		}
		c := newChat(t, cfg, call("pay", amount{5}), say("Done."))
		c.send("Pay")
		return c, l
	}
	c, l := start()
	c.resume(graph.Reply("review", true))
	require.Equal(t, []int{5}, l.paid)
	require.Equal(t, []string{`{"n":5}`}, c.told())

	c, _ = start()
	c.send("Never mind")
	require.Contains(t, c.told()[0], "may or may not have taken effect")
}

func TestToolWhoseTaskFailsAfterItRanIsNotRepeated(t *testing.T) {
	type state struct {
		react.State
		Paid graph.Sum[int]
	}
	paid := 0
	pay := nodes.StateFunc("pay", "", func(_ context.Context, s *state, _ struct{}) (string, error) {
		paid++
		s.Paid = graph.Sum[int]{} // a mistake, which fails the task
		return "Paid.", nil
	})
	model := agenttest.NewModel(call("pay", nil), say("Unsure."))
	thread := must(react.New(react.ConfigFor[state]{Model: model, Tools: []*nodes.Tool{pay}})).Thread(memstore.New(), "chat")
	_, err := thread.Run(t.Context(), func(s *state) { s.Messages.Add(schema.UserMessage("Pay")) })
	require.ErrorContains(t, err, "assigned over")
	_, err = thread.Resume(t.Context())
	require.Equal(t, 1, paid)
	require.NoError(t, err)
	require.Contains(t, model.Requests()[1].Last().Content, "outcome is unknown")
}
