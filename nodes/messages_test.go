package nodes_test

import (
	"context"
	"encoding/json"
	"math"
	"testing"

	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
)

// reopen returns a thread of a graph that does nothing, with nothing cached.
func reopen(store checkpoint.Store) *graph.Thread[Chat] {
	g := graph.New[Chat]("chat")
	g.Edge(graph.Start, g.Node("idle", func(context.Context, *Chat) error { return nil }))
	return must(g.Compile()).Thread(store, "1")
}

func contents(messages []nodes.Message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.Content)
	}
	return texts
}

func TestMessagesAreAppendedReplacedAndRemovedByID(t *testing.T) {
	store := memstore.New()
	all := must(reopen(store).Run(t.Context(), func(s *Chat) {
		s.Messages.Add(schema.UserMessage("a"), nil, schema.AssistantMessage("b", nil), schema.UserMessage("c"))
	})).State.Messages.All()
	must(reopen(store).Run(t.Context(), func(s *Chat) {
		require.Empty(t, s.Messages.LastText(), "the answer of an earlier turn is not the answer")
		s.Messages.Put(nodes.Message{ID: all[0].ID, Message: schema.UserMessage("A")})
		require.NoError(t, s.Messages.Remove(all[1].ID))
		require.ErrorIs(t, s.Messages.Remove("unknown"), graph.ErrNoKey)
		s.Messages.Put(nodes.Message{ID: "mine", Message: schema.AssistantMessage("d", nil)})
	}))
	messages := &must(reopen(store).Snapshot(t.Context())).State.Messages
	require.Equal(t, []string{"A", "c", "d"}, contents(messages.All()))
	require.Equal(t, []string{"c", "d"}, contents(messages.Turn()))
	require.Equal(t, "mine", messages.Last().ID)
	require.Equal(t, "d", messages.LastText())
}

func TestMessagesSurviveARestartAndShareNothing(t *testing.T) {
	original := func() []*schema.Message {
		return []*schema.Message{
			{Role: schema.Assistant, Extra: map[string]any{"signature": []byte{0, 255}, "id": int64(math.MaxInt64)}},
			{Role: schema.Assistant, ToolCalls: []schema.ToolCall{{ID: "1", Index: new(0)}}, ResponseMeta: &schema.ResponseMeta{Usage: &schema.TokenUsage{}}},
		}
	}
	spoil := func(rich, simple *schema.Message) {
		rich.Extra["signature"].([]byte)[0]++
		*simple.ToolCalls[0].Index++
		simple.ResponseMeta.Usage.TotalTokens++
	}
	store := memstore.New()
	live := must(reopen(store).Run(t.Context(), func(s *Chat) {
		given := original()
		s.Messages.Add(given...)
		spoil(given[0], given[1])
		read := s.Messages.All()
		spoil(read[0].Message, read[1].Message)
	})).State.Messages.All()
	require.Equal(t, original(), []*schema.Message{live[0].Message, live[1].Message})
	require.Equal(t, live, must(reopen(store).Snapshot(t.Context())).State.Messages.All())
}

func TestStateAsJSONCanBeEditedBack(t *testing.T) {
	const state = `{"Messages":[{"id":"1","role":"user","content":"Hi"},{"id":"2","role":"tool","content":"No","is_error":true}]}`
	thread := reopen(memstore.New())
	result, err := thread.Edit(t.Context(), graph.Edit[Chat]{JSON: json.RawMessage(state)})
	require.NoError(t, err)
	require.JSONEq(t, state, string(must(json.Marshal(result.State))))

	for _, bad := range []string{`[null]`, `[{"content":"no role"}]`, `[{"role":"human"}]`, `[{"role":"user","text":"Hi"}]`, `"text"`} {
		_, err := thread.Edit(t.Context(), graph.Edit[Chat]{JSON: json.RawMessage(`{"Messages":` + bad + `}`)})
		require.ErrorIs(t, err, graph.ErrBadEdit, bad)
	}
}

func TestMessagesOf(t *testing.T) {
	type embedded struct{ Chat }
	s := new(embedded)
	require.Same(t, &s.Messages, must(nodes.MessagesOf[embedded]())(s))
	_, err := nodes.MessagesOf[struct{ A, B nodes.Messages }]()
	require.ErrorContains(t, err, "several conversations")
}
