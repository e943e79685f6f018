package supervisor_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/agents/currency"
	"github.com/cairn/cairn/agents/currency/offline"
	"github.com/cairn/cairn/agents/currency/rates"
	"github.com/cairn/cairn/agents/supervisor"
	"github.com/cairn/cairn/nodes/remote"
)

func TestOneTraceSpansBothServers(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	t.Cleanup(func() { otel.SetTracerProvider(noop.NewTracerProvider()) })

	worker, err := currency.New(offline.Model{}, rates.Bundled{})
	require.NoError(t, err)
	llm := agenttest.NewModel(agenttest.Call("currency_agent", `{"request": "100 USD in EUR"}`), agenttest.Say("Enough."))
	lead, err := supervisor.New(llm, remote.New(agenttest.Serve(t, worker).URL, remote.Options{}))
	require.NoError(t, err)
	require.Equal(t, "Enough.", agenttest.Serve(t, lead).Chat().Send("Is 100 USD enough?").Text())
	require.Eventually(t, func() bool { return len(spans.Ended()) == len(spans.Started()) }, time.Minute, 5*time.Millisecond)

	byID, parents := map[trace.SpanID]sdktrace.ReadOnlySpan{}, map[trace.SpanID]bool{}
	for _, span := range spans.Ended() {
		byID[span.SpanContext().SpanID()], parents[span.Parent().SpanID()] = span, true
	}
	var branches []string // from the root to each leaf
	for id, leaf := range byID {
		assert.Equal(t, spans.Ended()[0].SpanContext().TraceID(), leaf.SpanContext().TraceID(), leaf.Name())
		var names []string
		for span := leaf; span != nil && !parents[id]; span = byID[span.Parent().SpanID()] {
			names = slices.Insert(names, 0, span.Name())
		}
		if names != nil {
			branches = append(branches, strings.Join(names, " > "))
		}
	}
	const (
		here  = "a2a SendMessage > invoke_agent supervisor > "
		there = here + "node tools > execute_tool currency_agent > a2a SendStreamingMessage > invoke_agent currency > "
	)
	assert.ElementsMatch(t, []string{
		here + "node model > chat",
		there + "node model > chat",
		there + "node tools > execute_tool get_exchange_rate",
		there + "node model > chat",
		there + "node finish",
		here + "node model > chat",
	}, branches)
}
