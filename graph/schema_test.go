package graph_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/graph"
)

func TestAnAnswerTakesTheTagsThatAToolsArgumentsDo(t *testing.T) {
	type booking struct {
		Guests int    `json:"guests" jsonschema:"minimum=1" jsonschema_description:"How many, with you"`
		Room   string `json:"room,omitempty" jsonschema:"enum=single,enum=double"`
	}
	type noFields struct{ Unused graph.Value[int] }
	g := graph.New[noFields]("tags")
	g.Edge(graph.Start, g.Node("ask", func(ctx context.Context, _ *noFields) error {
		_, err := graph.Ask[booking](ctx, "booking", "For whom?")
		return err
	}))
	app, err := g.Compile()
	require.NoError(t, err)
	result, err := app.Run(t.Context(), nil)
	require.NoError(t, err)
	pause := result.Pauses[0]
	require.Contains(t, string(pause.Schema), "How many, with you")
	require.NoError(t, pause.Check([]byte(`{"guests":2}`)))
	for _, bad := range []string{`{}`, `{"guests":0}`, `{"guests":1,"room":"suite"}`} {
		err := pause.Check([]byte(bad))
		require.ErrorIs(t, err, graph.ErrBadAnswer, bad)
		require.NotContains(t, err.Error(), "validating")
	}
}
