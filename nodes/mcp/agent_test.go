package mcp_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
	"github.com/cairn/cairn/nodes/mcp"
)

// caller returns a thread of an agent whose model makes one call and then answers.
func caller(t *testing.T, set *mcp.Toolset, name, arguments string) *graph.Thread[react.State] {
	t.Helper()
	model := agenttest.NewModel(agenttest.Call(name, json.RawMessage(arguments)), agenttest.Say("Done."))
	app, err := react.New(react.Config{Model: model, Toolsets: []nodes.Toolset{set}})
	require.NoError(t, err)
	return app.Thread(memstore.New(), "t")
}

func TestApprovals(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool        string
		autoApprove []string
		ignoreHints bool
		pauses      int
	}{
		{tool: "look"},
		{tool: "pay", pauses: 1},
		{tool: "put", pauses: 1},
		{tool: "pay", autoApprove: []string{"pay"}},
		{tool: "put", autoApprove: []string{"pay"}, pauses: 1},
		{tool: "look", ignoreHints: true, pauses: 1},
	} {
		r := newRig(t, "stateless")
		r.server.AutoApprove, r.server.IgnoreHints = c.autoApprove, c.ignoreHints
		result, err := caller(t, r.connect(), "shop__"+c.tool, "{}").Run(t.Context(), react.Say("Go."))
		require.NoError(t, err)
		require.Len(t, result.Pauses, c.pauses, c)
		require.Equal(t, 1-c.pauses, r.journal.count(c.tool), c)
	}
}

func TestApprovedCallIsLostWithItsServer(t *testing.T) {
	eachTransport(t, func(r *rig) {
		set := r.connect()
		thread := caller(r.T, set, "shop__pay", `{"crash":true}`)
		result, err := thread.Run(r.Context(), react.Say("Pay."))
		require.NoError(r, err)
		r.restart(set)
		result, err = thread.Resume(r.Context(), graph.Reply(result.Pauses[0].ID, nodes.Decision{Action: nodes.Approve}))
		require.NoError(r, err)
		require.Equal(r, "Done.", result.State.Messages.LastText())
		told := result.State.Messages.All()[2]
		require.True(r, told.IsError)
		require.Contains(r, told.Content, "outcome is unknown")
		require.Equal(r, 1, r.journal.count("pay"))
	})
}

// firstProgress runs a call until it reports progress.
func firstProgress(t *testing.T, set *mcp.Toolset, name, arguments string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for event, err := range caller(t, set, name, arguments).Stream(ctx, react.Say("Go.")) {
		require.NoError(t, err)
		if progress, ok := event.Value.(nodes.ProgressEvent); ok {
			return progress.Text
		}
	}
	return ""
}

func TestProgress(t *testing.T) {
	eachTransport(t, func(r *rig) {
		r.server.AutoApprove = []string{"*"}
		require.Equal(r, "shop: 1 of 4", firstProgress(r.T, r.connect(), "shop__wait", "{}"))
	})
}

func TestOlderSchemasReachTheModelWhole(t *testing.T) {
	const schema = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","definitions":{"n":{"type":"number"}},
		"properties":{"at":{"type":"array","items":[{"$ref":"#/definitions/n"},{"$ref":"#/definitions/n"}]}}}`
	set := connect(t, mcp.Config{"s": serve(t, "s", map[string]string{"move": schema})})
	require.Equal(t, "s move", call(t, set, "s__move", `{"at":[1,2]}`).Text)
	offered, err := tools(t, set)["s__move"].Info().ToJSONSchema()
	require.NoError(t, err)
	encoded, err := json.Marshal(offered)
	require.NoError(t, err)
	require.Equal(t, "number", gjson.GetBytes(encoded, "definitions.n.type").Str)
}
