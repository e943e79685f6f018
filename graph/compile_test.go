package graph_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/graph"
)

func TestCompileNamesEachMistake(t *testing.T) {
	var unset graph.Node
	attach := func(name string, opts ...graph.NodeOption) func(*padGraph) {
		return func(g *padGraph) { g.Edge(graph.Start, say(g, name, opts...)) }
	}
	for want, mistake := range map[string]func(*padGraph){
		`two nodes are named "only"`:          attach("only"),
		`"" cannot be a node's name`:          attach(""),
		`"__end__" cannot be a node's name`:   attach(graph.EndName),
		`node "a" has a negative time-out`:    attach("a", graph.Timeout(-1)),
		`the cache of node "a" needs`:         attach("a", graph.Cache(0, func(*pad) string { return "" })),
		`the cache key of node "a" must be`:   attach("a", graph.Cache(1, "key")),
		`the OnAbandon of node "a" must be`:   attach("a", graph.OnAbandon(func(context.Context, *pad, int) error { return nil })),
		`the OnError of node "a" must be`:     attach("a", graph.OnError(func(context.Context, *counter, error) error { return nil })),
		`nothing leads to node "island"`:      func(g *padGraph) { say(g, "island") },
		`node "a" has no function`:            func(g *padGraph) { g.Node("a", nil) },
		`a handle that was never set`:         func(g *padGraph) { g.Edge(graph.Start, unset) },
		`no edge can lead to Start`:           func(g *padGraph) { g.Edge(graph.Start, graph.Start) },
		`the route from "__start__" names no`: func(g *padGraph) { g.Route(graph.Start, func(*pad) graph.Node { return unset }) },
		`the join into "a" has no sources`:    func(g *padGraph) { g.Join(say(g, "a")) },
		`worker "w" cannot be deferred`:       func(g *padGraph) { echo(g, "w", graph.Deferred()) },
		`node "sub" is given a nil graph`:     func(g *padGraph) { g.Subgraph("sub", nil) },
		`must return the address of a member`: func(g *padGraph) {
			graph.Embed(g, "sub", compile(t, idle[counter]()), func(*pad) *counter { return nil })
		},
		`the input of worker "w": interface {} cannot be stored`: func(g *padGraph) {
			graph.Worker(g, "w", func(context.Context, *pad, any) error { return nil })
		},
	} {
		g := alone(fails)
		mistake(g)
		_, err := g.Compile()
		require.ErrorContains(t, err, want)
	}
	for want, option := range map[string]graph.Option{
		"the step limit must be at least 1":   graph.StepLimit(0),
		`there is no such field`:              graph.RenamedField("Old", "Missing"),
		`"only" is still that of a node`:      graph.RenamedNode("only", "only"),
		`the dropped field Log is still in t`: graph.DroppedField("Log"),
	} {
		_, err := alone(fails).Compile(option)
		require.ErrorContains(t, err, want)
	}
	_, err := newPad().Compile()
	require.ErrorContains(t, err, "no edge leaves graph.Start")
}

func refusal[S any]() error {
	_, err := idle[S]().Compile()
	return err
}

func TestCompileRefusesAStateThatItCannotRecord(t *testing.T) {
	type secretive struct{ hidden int } //nolint:unused // it is there to be refused
	type twice struct {
		pad
		Log graph.List[int]
	}
	for want, err := range map[string]error{
		"must be a struct of fields":                 refusal[map[string]any](),
		"member N of the state":                      refusal[struct{ N int }](),
		"member P of the state":                      refusal[struct{ P *graph.Sum[int] }](),
		"field V: interface {} cannot be stored":     refusal[struct{ V graph.Value[map[string]any] }](),
		"field L: func() cannot be stored":           refusal[struct{ L graph.List[func()] }](),
		"secretive has the unexported field hidden":  refusal[struct{ K graph.Keyed[secretive] }](),
		"field M: float64 cannot be a stored map's ": refusal[struct{ M graph.Map[float64, int] }](),
		"two fields named Log":                       refusal[twice](),
	} {
		require.ErrorContains(t, err, want)
	}
}

func TestFieldsAreNamedAsInJSON(t *testing.T) {
	type wrapper struct{ inner graph.List[int] } //nolint:unused // the graph finds it
	type state struct {
		counter
		Wrapped wrapper
		Part    counter
		Tagged  graph.Value[int] `json:"tagged"`
	}
	require.Equal(t, []string{"N", "Items", "Wrapped", "Part.N", "Part.Items", "tagged"}, compile(t, idle[state]()).Shape().Fields)
}

func TestAnAppIsNotChangedByItsGraph(t *testing.T) {
	g := alone(does(logs("first")))
	app := compile(t, g)
	g.Edge(graph.Start, say(g, "later"))
	requireLog(t, must(app.Run(t.Context(), nil)), "first")
}

func drawn(t *testing.T) *graph.Shape {
	g := graph.New[pad](`a "map"`)
	plan, w := say(g, `<b>"end"</b>`), echo(g, "w")
	sub, last := g.Subgraph("sub", compile(t, alone(fails))), say(g, "last", graph.Deferred())
	g.Edge(graph.Start, plan)
	graph.Fan(g, plan, w, items())
	g.Route(plan, func(*pad) graph.Node { return sub }, sub, graph.End)
	g.Join(last, w, sub)
	g.Jumps(sub, plan)
	return compile(t, g).Shape()
}

func TestMermaid(t *testing.T) {
	require.Equal(t, `flowchart TD
  n0(["start"])
  n1["#60;b#62;#34;end#34;#60;#47;b#62;"]
  n2[["w"]]
  n3["sub"]
  subgraph n3g0 ["pad"]
    n3g0n0(["start"])
    n3g0n1["only"]
    n3g0n2(["end"])
    n3g0n0 --> n3g0n1
    n3g0n1 --> n3g0n2
  end
  n3 -.- n3g0n0
  n4["last (deferred)"]
  n5(["end"])
  n0 --> n1
  n1 ==> n2
  n1 -.-> n3
  n1 -.-> n5
  n2 -- join --> n4
  n3 -- join --> n4
  n3 -. jump .-> n1
  n4 --> n5
`, drawn(t).Mermaid())
}

func TestDOT(t *testing.T) {
	text := drawn(t).DOT()
	for _, line := range []string{
		`digraph "a \"map\"" {`, `n1 [label="<b>\"end\"</b>"]`, `subgraph cluster_n3g0 { label="pad"`,
		`n1 -> n3 [style=dashed]`, `n2 -> n4 [label="join"]`,
	} {
		require.Contains(t, text, line+"\n")
	}
}
