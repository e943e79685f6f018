package currency_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/cloudwego/eino/components/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/agents/currency"
	"github.com/cairn/cairn/agents/currency/offline"
	"github.com/cairn/cairn/agents/currency/rates"
)

func serve(t *testing.T, llm model.ToolCallingChatModel, source rates.Source) *agenttest.Server {
	t.Helper()
	agent, err := currency.New(llm, source)
	require.NoError(t, err)
	return agenttest.Serve(t, agent)
}

func offlineChat(t *testing.T) *agenttest.Chat {
	return serve(t, offline.Model{}, rates.Bundled{}).Chat()
}

// data decodes the data parts among parts.
func data[T any](t *testing.T, parts []*a2a.Part) (all []T) {
	t.Helper()
	for _, part := range parts {
		if part.Data() != nil {
			var value T
			raw, err := json.Marshal(part.Data())
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(raw, &value))
			all = append(all, value)
		}
	}
	return all
}

func requireTurn(t *testing.T, turn *agenttest.Turn, state a2a.TaskState, text string) {
	t.Helper()
	require.Equal(t, state, turn.State(), turn.Text())
	require.Contains(t, turn.Text(), text)
}

// On 1999-01-04 a euro was 1.1789 USD, 133.73 JPY and 0.7111 GBP.
const lookUp = `{"currency_from": "EUR", "currency_to": "USD", "currency_date": "1999-01-04", "amount": 100}`

func TestConversionStreamsProgressAndResult(t *testing.T) {
	turn := offlineChat(t).Stream("how much was 100 EUR in USD on 4 January 1999?")
	requireTurn(t, turn, a2a.TaskStateCompleted, "100 EUR is 117.89 USD (1 EUR = 1.1789 USD on 1999-01-04).")
	assert.Equal(t, []rates.Conversion{{
		Amount: "100", From: "EUR", To: "USD", Rate: "1.1789", Converted: "117.89", Date: "1999-01-04",
		Source: "European Central Bank reference rates",
	}}, data[rates.Conversion](t, turn.Artifact("conversion_result").Parts))

	var progress []string
	for _, event := range turn.Events {
		if update, ok := event.(*a2a.TaskStatusUpdateEvent); ok && update.Status.State == a2a.TaskStateWorking && update.Status.Message != nil {
			progress = append(progress, update.Status.Message.Parts[0].Text())
		}
	}
	assert.Equal(t, []string{"Looking up the exchange rates...", "Processing the exchange rates..."}, progress)
}

func TestQuestionAndFollowUpOutlastRestarts(t *testing.T) {
	server := serve(t, offline.Model{}, rates.Bundled{})
	chat := server.Chat()
	requireTurn(t, chat.Send("how much is 100 EUR on 1999-01-04?"), a2a.TaskStateInputRequired, "Which currency")
	server.Restart()
	requireTurn(t, chat.Send("in GBP"), a2a.TaskStateCompleted, "71.11 GBP")
	server.Restart()

	turn := chat.Send("and in yen and dollars?")
	requireTurn(t, turn, a2a.TaskStateCompleted, "13,373 JPY")
	found := data[rates.Conversion](t, turn.Parts())
	require.Len(t, found, 2, "the earlier turn's lookup is not repeated")
	assert.Equal(t, []json.Number{"13373", "117.89"}, []json.Number{found[0].Converted, found[1].Converted})
}

func TestOfflineEndings(t *testing.T) {
	chat := offlineChat(t)
	requireTurn(t, chat.Send("5 USD in USD"), a2a.TaskStateCompleted, "the same currency")
	requireTurn(t, chat.Send("which currencies do you have?"), a2a.TaskStateCompleted, "JPY (Japanese yen)")
	requireTurn(t, chat.Send("5 EUR in kuna"), a2a.TaskStateFailed, "The ECB has no rate for HRK")
	requireTurn(t, chat.Send("and on 2022-12-30?"), a2a.TaskStateCompleted, "37.68 HRK")
	requireTurn(t, chat.Send("tell me a joke"), a2a.TaskStateFailed, "only help with currency")

	turn := chat.Send("5 EUR in dong and yen")
	requireTurn(t, turn, a2a.TaskStateCompleted, "do not include VND")
	assert.Len(t, data[rates.Conversion](t, turn.Parts()), 1)

	requireTurn(t, chat.Send("7 USD"), a2a.TaskStateInputRequired, "Which currency")
	chat.Cancel()
	requireTurn(t, chat.Send("1 GBP in EUR"), a2a.TaskStateCompleted, "1 GBP is")
}

func TestTrendHasDataAndChart(t *testing.T) {
	turn := offlineChat(t).Send("EUR to USD from 1999-01-04 to 1999-01-08")
	requireTurn(t, turn, a2a.TaskStateCompleted, "(-1.1%). Low 1.1632 on 1999-01-07, high 1.179 on 1999-01-05, average 1.17226.")

	artifact := turn.Artifact("trend_EUR_USD_1999-01-04_1999-01-08")
	require.NotNil(t, artifact)
	series := data[currency.Series](t, artifact.Parts)[0]
	assert.Len(t, series.Rates, 5)
	assert.Equal(t, []rates.Trend{series.Trend}, data[rates.Trend](t, turn.Parts()))
	assert.Equal(t, "image/svg+xml", artifact.Parts[1].MediaType)
	assert.Contains(t, string(artifact.Parts[1].Raw()), "<title>1 EUR in USD</title>")
}

func TestDataComesFromTheToolAndNotTheModel(t *testing.T) {
	llm := agenttest.NewModel(agenttest.Call("get_exchange_rate", lookUp), agenttest.Say("About 999 USD. Anything else?"))
	turn := serve(t, llm, rates.Bundled{}).Chat().Send("100 EUR in USD")
	requireTurn(t, turn, a2a.TaskStateCompleted, "About 999 USD.")
	assert.EqualValues(t, "117.89", data[rates.Conversion](t, turn.Parts())[0].Converted)
	assert.Len(t, llm.Requests(), 2)
}

func TestPlainTextWithoutALookupIsAQuestion(t *testing.T) {
	llm := agenttest.NewModel(
		agenttest.Say("Please name the other currency."),
		agenttest.Call("get_exchange_rate", `{"currency_from": "EUR", "currency_to": "dollars"}`),
		agenttest.Say("Which dollars?"),
		agenttest.Call("get_exchange_rate", lookUp),
		agenttest.Say("117.89 USD"),
		agenttest.Say("It is 5 GBP, from memory."),
	)
	chat := serve(t, llm, rates.Bundled{}).Chat()
	turn := chat.Stream("100 EUR")
	requireTurn(t, turn, a2a.TaskStateInputRequired, "Please name the other currency.")
	assert.False(t, slices.ContainsFunc(turn.Task.Artifacts, func(a *a2a.Artifact) bool { return a.Parts[0].Text() != "" }),
		"the question is no result")
	requireTurn(t, chat.Send("dollars"), a2a.TaskStateInputRequired, "Which dollars?")
	requireTurn(t, chat.Send("US"), a2a.TaskStateCompleted, "117.89 USD")
	assert.Equal(t, "US", llm.Requests()[3].Last().Content)
	requireTurn(t, chat.Send("and GBP?"), a2a.TaskStateInputRequired, "from memory")
}

func TestModelSaysItCannot(t *testing.T) {
	chat := serve(t, agenttest.NewModel(
		agenttest.Call("give_up", `{"reason": "I only do currencies."}`),
		agenttest.Call("get_exchange_rate", `{"currency_from": "EUR", "currency_to": "BTC"}`),
		agenttest.Say("I have no rate for bitcoin."),
	), rates.Bundled{}).Chat()
	requireTurn(t, chat.Send("Write a poem"), a2a.TaskStateFailed, "I only do currencies.")
	requireTurn(t, chat.Send("EUR in BTC"), a2a.TaskStateFailed, "I have no rate for bitcoin.")
}

func TestUnreachableRatesFailPlainly(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer down.Close()
	source, err := rates.Open(down.URL)
	require.NoError(t, err)

	turn := serve(t, offline.Model{}, source).Chat().Send("100 USD in EUR")
	requireTurn(t, turn, a2a.TaskStateFailed, "The exchange rate service cannot be reached.")
	assert.NotContains(t, turn.Text(), "502")
}
