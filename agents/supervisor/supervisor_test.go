package supervisor_test

import (
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/agents/currency"
	"github.com/cairn/cairn/agents/currency/offline"
	"github.com/cairn/cairn/agents/currency/rates"
	"github.com/cairn/cairn/agents/supervisor"
	"github.com/cairn/cairn/nodes/remote"
)

// The currency agent need not be up yet.
func Example() {
	agent, err := supervisor.New(agenttest.NewModel(), remote.New("http://127.0.0.1:10000/agents/currency/", remote.Options{}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(agent.Graph.Name())
	// Output: supervisor
}

func TestQuestionAndChartPassThrough(t *testing.T) {
	worker, err := currency.New(offline.Model{}, rates.Bundled{})
	require.NoError(t, err)
	workers := agenttest.Serve(t, worker)
	llm := agenttest.NewModel(
		agenttest.Call("currency_agent", `{"request": "the euro from 1999-01-04 to 1999-01-08"}`),
		agenttest.Say("The euro fell."),
	)
	agent, err := supervisor.New(llm, remote.New(workers.URL, remote.Options{}))
	require.NoError(t, err)
	server := agenttest.Serve(t, agent)
	chat := server.Chat()

	turn := chat.Send("How did the euro do in its first week?")
	require.Equal(t, a2a.TaskStateInputRequired, turn.State(), turn.Text())
	assert.Contains(t, turn.Text(), "Against which currency")

	server.Restart()
	workers.Restart()

	turn = chat.Send("dollars")
	require.Equal(t, "The euro fell.", turn.Text())
	assert.Contains(t, llm.Requests()[1].Last().Content, "went from 1.1789 USD")
	assert.True(t, slices.ContainsFunc(turn.Task.Artifacts, func(a *a2a.Artifact) bool { return a.Parts[0].MediaType == "image/svg+xml" }))

	tasks, err := workers.Client().ListTasks(t.Context(), &a2a.ListTasksRequest{})
	require.NoError(t, err)
	assert.Len(t, tasks.Tasks, 1, "the supervisor went on with the task that it had started")
}
