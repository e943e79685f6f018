package react_test

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/nodes"
)

func TestHooksThatSpeakAsTheUserDoNotRenewTheLimits(t *testing.T) {
	nag := func(_ context.Context, s *react.State) error {
		s.Messages.Add(schema.UserMessage("Do better."))
		return nil
	}
	for name, tc := range map[string]struct {
		react.Config
		reply
	}{
		"Finish":      {react.Config{Finish: nag}, say("A draft.")},
		"BeforeModel": {react.Config{BeforeModel: nag, Tools: []*nodes.Tool{fixed("look", "ok", nil)}}, call("look", nil)},
	} {
		t.Run(name, func(t *testing.T) {
			tc.Limits.ModelCalls = 3
			c := newChat(t, tc.Config, tc.reply, tc.reply, tc.reply, tc.reply, tc.reply, tc.reply)
			for _, calls := range []int{3, 6} {
				require.Contains(t, c.fail("Go").Reason, "limit of 3 model calls")
				require.Len(t, c.model.Requests(), calls)
			}
		})
	}
}

func TestDelegatesSpendFromTheLeadsBudget(t *testing.T) {
	for name, costly := range map[string]reply{"it answers": say("Done."), "it hits its own limit": call("look", nil)} {
		t.Run(name, func(t *testing.T) {
			costly.Usage = &schema.TokenUsage{PromptTokens: 600}
			clerk := must(react.New(react.Config{Name: "clerk", Model: agenttest.NewModel(costly, costly), Limits: nodes.Limits{ModelCalls: 1}}))
			cfg := with(nodes.AgentTool(clerk, "Works."))
			cfg.Limits.TurnTokens = 1000
			work := call("clerk", nodes.Request{Request: "Work"})
			c := newChat(t, cfg, work, work, say("Done."))
			require.Contains(t, c.fail("Go").Reason, "budget of 1000 tokens")
			require.Len(t, c.model.Requests(), 2)
		})
	}
}

// factKeeper sums up by repeating the facts that it is shown, and refuses more than it can read.
func factKeeper(limit int) *agenttest.Model {
	return agenttest.ModelFunc(func(_ context.Context, r agenttest.Request) reply {
		if len(r.Last().Content) > limit {
			return reply{Err: errors.New("the prompt is too long")}
		}
		return say("Known: " + strings.Join(regexp.MustCompile(`fact\d`).FindAllString(r.Last().Content, -1), " "))
	})
}

func TestSummaryOutlastsAHugeMessage(t *testing.T) {
	for name, limit := range map[string]int{"any summarizer": 1 << 30, "one of the window's size": 3000} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t, react.Config{Limits: nodes.Limits{WindowTokens: 1000}, Summarizer: factKeeper(limit)}, say("A."), say("B."), say("C."))
			c.send("fact1")
			c.send("fact2 " + strings.Repeat("pasted ", 5000))
			c.send("What do you know?")
			require.Contains(t, c.seen()[0].Content, "fact1 fact2")
		})
	}
}

func TestImportedConversationIsSummarisedFromItsStart(t *testing.T) {
	c := newChat(t, react.Config{Limits: nodes.Limits{WindowTokens: 1000}, Summarizer: factKeeper(3000)}, say("A."))
	_, err := c.thread().Run(t.Context(), func(s *react.State) {
		s.Messages.Add(schema.UserMessage("fact1"))
		for range 100 {
			s.Messages.Add(schema.AssistantMessage(strings.Repeat("chat ", 40), nil), schema.UserMessage("Go on."))
		}
	})
	require.NoError(t, err)
	require.Contains(t, c.seen()[0].Content, "fact1")
}
