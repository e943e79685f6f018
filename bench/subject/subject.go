// Package subject is Cairn's side of the benchmark, written on its public API
// as a user would write it.
package subject

import (
	"context"
	"crypto/rand"
	"strconv"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/bench/script"
	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/cmd/cli"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
)

// Name is the name of the agent that Main serves.
const Name = "counter"

// run runs a graph on a new thread of the store, or with no store if it is nil.
func run[S any](ctx context.Context, app *graph.App[S], store checkpoint.Store, input func(*S)) (*graph.Result[S], error) {
	if store == nil {
		return app.Run(ctx, input)
	}
	return app.Thread(store, rand.Text()).Run(ctx, input)
}

type count struct {
	N     graph.Value[int]
	Parts graph.Sum[int]
}

func counter(g *graph.Graph[count], store checkpoint.Store) (func(context.Context) (int, error), error) {
	app, err := g.Compile()
	return func(ctx context.Context) (int, error) {
		result, err := run(ctx, app, store, func(s *count) { s.N.Set(0) })
		if err != nil {
			return 0, err
		}
		return result.State.N.Get(), nil
	}, err
}

// Chain compiles a chain in which each node adds one. The store may be nil.
func Chain(length int, store checkpoint.Store) (func(context.Context) (int, error), error) {
	g, last := graph.New[count]("chain"), graph.Start
	for i := range length {
		node := g.Node("n"+strconv.Itoa(i), func(_ context.Context, s *count) error {
			s.N.Set(s.N.Get() + 1)
			return nil
		})
		g.Edge(last, node)
		last = node
	}
	return counter(g, store)
}

// Branches compiles parallel branches that each give one, and a node that takes
// their sum.
func Branches(branches int) (func(context.Context) (int, error), error) {
	g := graph.New[count]("branches")
	total := g.Node("total", func(_ context.Context, s *count) error {
		s.N.Set(s.Parts.Get())
		return nil
	})
	for i := range branches {
		branch := g.Node("n"+strconv.Itoa(i), func(_ context.Context, s *count) error {
			s.Parts.Add(1)
			return nil
		})
		g.Edge(graph.Start, branch)
		g.Edge(branch, total)
	}
	return counter(g, nil)
}

func agent(s script.Script) (*graph.App[react.State], error) {
	return react.New(react.Config{
		Name: Name, Model: s,
		Tools:  []*nodes.Tool{nodes.Func(script.ToolName, script.ToolDescription, s.Tool)},
		Limits: nodes.Limits{ModelCalls: s.Rounds + 1, WindowTokens: s.Window},
	})
}

// ReAct builds the ReAct template on the script. Each turn of the result opens a
// new conversation. The store may be nil.
func ReAct(s script.Script, store checkpoint.Store) (turn func(ctx context.Context, text string) (string, error), err error) {
	app, err := agent(s)
	return func(ctx context.Context, text string) (string, error) {
		result, err := run(ctx, app, store, react.Say(text))
		if err != nil {
			return "", err
		}
		return result.State.Messages.LastText(), nil
	}, err
}

// Main runs Cairn's command line with that agent, and exits.
func Main(s script.Script) {
	cli.Main(cli.Build(func(context.Context, *cli.Env) (a2aserver.Agent[react.State], error) {
		app, err := agent(s)
		return a2aserver.Agent[react.State]{Graph: app}, err
	}))
}
