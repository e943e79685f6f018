package nodes_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
)

// loop compiles a model and its tools.
func loop(cfg nodes.ModelConfig[Chat], tools ...*nodes.Tool) *graph.App[Chat] {
	cfg.Tools = must(nodes.NewToolbox(nodes.ToolboxConfig[Chat]{Tools: tools}))
	g := graph.New[Chat]("chat")
	think := g.Node("think", must(nodes.NewModel(cfg)).Run)
	g.Edge(graph.Start, think)
	g.Edge(cfg.Tools.AddTo(g, "act", think), think)
	return must(g.Compile())
}

func add(messages ...*schema.Message) func(*Chat) {
	return func(s *Chat) { s.Messages.Add(messages...) }
}

type size struct {
	Bytes int `json:"bytes"`
}

var filler = nodes.Func("fill", "", func(_ context.Context, in size) (string, error) { return strings.Repeat("x", in.Bytes), nil })

// The scripted model checks that each request is one that providers accept.
func TestWindowKeepsItsBudgetAndTheQuestion(t *testing.T) {
	const budget = 1000
	trimmed := 0
	rapid.Check(t, func(t *rapid.T) {
		var question string
		var rounds []agenttest.Reply
		model := agenttest.ModelFunc(func(context.Context, agenttest.Request) agenttest.Reply {
			if len(rounds) == 0 {
				return agenttest.Say("Done.")
			}
			next := rounds[0]
			rounds = rounds[1:]
			return next
		})
		thread := loop(nodes.ModelConfig[Chat]{Model: model, Limits: nodes.Limits{WindowTokens: budget}}, filler).Thread(memstore.New(), "1")
		stored, checked := 0, 0
		for turn := range rapid.IntRange(1, 6).Draw(t, "turns") {
			question = fmt.Sprint(turn, strings.Repeat("?", rapid.IntRange(0, 600).Draw(t, "question")))
			for _, sizes := range rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(1, 4000), 1, 3), 0, 5).Draw(t, "rounds") {
				var round agenttest.Reply
				for _, bytes := range sizes {
					round = round.And("fill", size{bytes})
				}
				rounds, stored = append(rounds, round), stored+1+len(sizes)
			}
			result, err := thread.Run(t.Context(), add(schema.UserMessage(question)))
			require.NoError(t, err)
			stored += 2
			require.Equal(t, stored, result.State.Messages.Len())

			requests := model.Requests()[checked:]
			checked += len(requests)
			for _, request := range requests {
				bytes := 0
				for _, m := range request.Messages {
					text, _, _ := strings.Cut(m.Content, "\n[Cut off")
					bytes += len(text)
				}
				require.LessOrEqual(t, bytes, budget*3)
				require.True(t, slices.ContainsFunc(request.Messages, func(m *schema.Message) bool { return m.Content == question }))
			}
			if len(requests[len(requests)-1].Messages) < stored-1 {
				trimmed++
			}
		}
	})
	require.Greater(t, trimmed, 20)
}

func TestWindowMovesSeldomSoThatPromptsCanBeCached(t *testing.T) {
	model := agenttest.NewModel(slices.Repeat([]agenttest.Reply{agenttest.Say("Yes.")}, 300)...)
	thread := loop(nodes.ModelConfig[Chat]{Model: model, Limits: nodes.Limits{WindowTokens: 1000}}).Thread(memstore.New(), "1")
	must(thread.Edit(t.Context(), graph.Edit[Chat]{Write: func(s *Chat) error { add(schema.SystemMessage("Rules."))(s); return nil }}))
	for turn := range 300 {
		must(thread.Run(t.Context(), add(schema.UserMessage(fmt.Sprint(turn)))))
	}
	firsts := map[string]bool{}
	for _, request := range model.Requests() {
		require.Equal(t, "Rules.", request.Messages[0].Content)
		firsts[request.Messages[1].Content] = true
	}
	require.InDelta(t, 8, len(firsts), 3)
}

func TestImportedHistoryIsMendedForTheModel(t *testing.T) {
	calls := []schema.ToolCall{
		{ID: "1", Function: schema.FunctionCall{Name: "a", Arguments: "{}"}},
		{ID: "2", Function: schema.FunctionCall{Name: "b", Arguments: "{}"}},
	}
	model := agenttest.NewModel(agenttest.Say("Fine."))
	result := must(loop(nodes.ModelConfig[Chat]{Model: model}).Run(t.Context(), add(
		schema.ToolMessage("orphan", "0"), schema.AssistantMessage("Welcome.", calls),
		schema.ToolMessage("second", "2"), schema.ToolMessage("second", "2"), schema.UserMessage(""), schema.UserMessage("Hi"))))
	require.Equal(t, 7, result.State.Messages.Len())
	seen := model.Requests()[0].Messages
	require.Len(t, seen, 6)
	require.Contains(t, seen[2].Content, "outcome is unknown")
	require.Equal(t, "second", seen[3].Content)
}

func TestAnyOrderOfCallsAndResultsIsMended(t *testing.T) {
	ids := rapid.SampledFrom([]string{"1", "2", "3"})
	message := rapid.Custom(func(t *rapid.T) *schema.Message {
		if rapid.Bool().Draw(t, "result") {
			return schema.ToolMessage("ok", ids.Draw(t, "id"), schema.WithToolName("f"))
		}
		m := schema.AssistantMessage("text", nil)
		for _, id := range rapid.SliceOfDistinct(ids, rapid.ID).Draw(t, "calls") {
			m.ToolCalls = append(m.ToolCalls, schema.ToolCall{ID: id, Function: schema.FunctionCall{Name: "f", Arguments: "{}"}})
		}
		return m
	})
	rapid.Check(t, func(t *rapid.T) {
		app := loop(nodes.ModelConfig[Chat]{Model: agenttest.NewModel(agenttest.Say("Fine."))})
		_, err := app.Run(t.Context(), add(rapid.SliceOfN(message, 0, 5).Draw(t, "history")...))
		require.NoError(t, err)
	})
}
