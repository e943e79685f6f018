package agenttest_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/a2aserver/access"
	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
)

type order struct {
	Item  graph.Value[string]
	Total graph.Sum[int]
}

// shop asks how many, and adds them to the conversation's total.
func shop(t *testing.T, name string) a2aserver.Agent[order] {
	g := graph.New[order](name)
	g.Edge(graph.Start, g.Node("count", func(ctx context.Context, s *order) error {
		n, err := graph.Ask[int](ctx, "count", "How many "+s.Item.Get()+"?")
		if err != nil {
			return err
		}
		nodes.EmitArtifact(ctx, nodes.Artifact{Name: "receipt", Parts: []nodes.Part{{Text: nodes.RunFrom(ctx).Owner}}})
		s.Total.Add(n)
		return nil
	}))
	app, err := g.Compile()
	require.NoError(t, err)
	return a2aserver.Agent[order]{
		Graph: app,
		Input: func(m *a2a.Message, s *order) error { s.Item.Set(m.Parts[0].Text()); return nil },
		Output: func(s *order) []*a2a.Part {
			return []*a2a.Part{a2a.NewTextPart(fmt.Sprint(s.Total.Get(), " in ", name)), a2a.NewDataPart(map[string]int{"total": s.Total.Get()})}
		},
	}
}

func TestPauseRestartResume(t *testing.T) {
	server := agenttest.Serve(t, shop(t, "shop"))
	chat := server.Chat()
	assert.Equal(t, "How many pears?", chat.Send("pears").Text())
	server.Restart()
	assert.Equal(t, "3 in shop", chat.Send("3").Text())

	asked := chat.Stream("figs")
	assert.Equal(t, a2a.TaskStateInputRequired, asked.State())
	assert.IsType(t, &a2a.Task{}, asked.Events[0])
	server.Restart(shop(t, "shop"))
	done := chat.SendData(4)
	assert.Equal(t, asked.Task.ID, done.Task.ID)
	var result struct{ Total int }
	done.Data(&result)
	assert.Equal(t, 7, result.Total)

	chat.Send("plums")
	assert.Equal(t, a2a.TaskStateCanceled, chat.Cancel().State())
	assert.Equal(t, "How many limes?", chat.Send("limes").Text())
}

func TestChatsChooseTheirAgentAndCaller(t *testing.T) {
	config := a2aserver.Config{Access: access.Config{Keys: []access.Key{{Name: "ann", Secret: "a-key-for-this-test"}}}}
	server := agenttest.ServeConfig(t, config, shop(t, "first"), shop(t, "second"))
	chat := server.Chat(agenttest.To("second"), agenttest.WithKey("a-key-for-this-test"))
	chat.Send("pears")
	done := chat.Send("1")
	assert.Equal(t, "1 in second", done.Text())
	assert.Equal(t, "key:ann", done.Artifact("receipt").Parts[0].Text())
	assert.Nil(t, done.Artifact("absent"))
}

// fatal is a test that notes why it was stopped.
type fatal struct {
	testing.TB
	reason chan string
}

func (f fatal) Fatalf(format string, args ...any) {
	f.reason <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestARefusalFailsTheTest(t *testing.T) {
	f := fatal{t, make(chan string, 1)}
	chat := agenttest.Serve(f, shop(t, "shop")).Chat()
	go func() {
		defer close(f.reason)
		chat.SendParts()
	}()
	assert.Contains(t, <-f.reason, "the message has no parts")
}
