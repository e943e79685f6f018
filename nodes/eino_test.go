package nodes_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/cloudwego/eino/callbacks"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
)

func TestEveryKindOfEinoTool(t *testing.T) {
	rich := &schema.ToolResult{Parts: []schema.ToolOutputPart{
		{Type: schema.ToolPartTypeText, Text: "ab"},
		{Type: schema.ToolPartTypeImage, Image: &schema.ToolOutputImage{MessagePartCommon: schema.MessagePartCommon{URL: new("u")}}},
	}}
	for name, source := range map[string]tool.BaseTool{
		"plain": must(utils.InferTool("t", "", func(context.Context, size) (string, error) { return "ab", nil })),
		"stream": must(utils.InferStreamTool("t", "", func(context.Context, size) (*schema.StreamReader[string], error) {
			return schema.StreamReaderFromArray([]string{"a", "b"}), nil
		})),
		"enhanced": must(utils.InferEnhancedTool("t", "", func(context.Context, size) (*schema.ToolResult, error) { return rich, nil })),
		"enhanced stream": must(utils.InferEnhancedStreamTool("t", "", func(context.Context, size) (*schema.StreamReader[*schema.ToolResult], error) {
			return schema.StreamReaderFromArray([]*schema.ToolResult{rich}), nil
		})),
	} {
		t.Run(name, func(t *testing.T) {
			chat := agenttest.NewModel(agenttest.Call("t", nil).And("t", size{1}), agenttest.Say("Done."))
			must(loop(nodes.ModelConfig[Chat]{Model: chat}, nodes.EinoTool(source)).Run(t.Context(), add(schema.UserMessage("Go"))))
			seen := chat.Requests()[1].Messages
			require.Contains(t, seen[2].Content, "missing property 'bytes'")
			require.Equal(t, "ab", seen[3].Content)
			if name[0] == 'e' {
				require.Equal(t, "ab", seen[3].UserInputMultiContent[0].Text)
				require.Equal(t, "u", *seen[3].UserInputMultiContent[1].Image.URL)
			}
		})
	}
}

// chunked streams the given chunks, one list for each call, as a bare adapter would.
type chunked struct {
	model.ToolCallingChatModel
	streams [][]*schema.Message
}

func (c *chunked) WithTools([]*schema.ToolInfo) (model.ToolCallingChatModel, error) { return c, nil }

func (c *chunked) Stream(context.Context, []*schema.Message, ...model.Option) (*schema.StreamReader[*schema.Message], error) {
	next := c.streams[0]
	c.streams = c.streams[1:]
	return schema.StreamReaderFromArray(next), nil
}

func TestStreamsOfBareAdapters(t *testing.T) {
	fragment := func(index int, name, arguments string) *schema.Message {
		return &schema.Message{ToolCalls: []schema.ToolCall{{Index: &index, Function: schema.FunctionCall{Name: name, Arguments: arguments}}}}
	}
	chat := &chunked{streams: [][]*schema.Message{
		{{Content: "Closed ear", ResponseMeta: &schema.ResponseMeta{}}},
		{},
		{fragment(0, "fill", `{"byt`), nil, fragment(0, "", `es":1}`), fragment(1, "fill", `{"bytes":2}`)},
		{{Content: "Whole."}, {ResponseMeta: &schema.ResponseMeta{FinishReason: "stop"}}},
	}}
	var result *graph.Result[Chat]
	for event, err := range loop(nodes.ModelConfig[Chat]{Model: chat}, filler).Stream(t.Context(), add(schema.UserMessage("Go"))) {
		require.NoError(t, err)
		result = event.Result
	}
	all := result.State.Messages.All()
	require.Equal(t, []string{"Go", "", "x", "xx", "Whole."}, contents(all))
	require.Equal(t, schema.Assistant, all[1].Role)
	require.NotEqual(t, all[2].ToolCallID, all[3].ToolCallID)
}

// observed runs a turn with one tool that works and one that fails.
func observed(ctx context.Context) {
	first := agenttest.Call("fill", size{3})
	first.Usage = &schema.TokenUsage{PromptTokens: 7, CompletionTokens: 2}
	broken := nodes.Func("broken", "", func(context.Context, struct{}) (string, error) { return "", errors.New("private") })
	chat := agenttest.NewModel(first, agenttest.Call("broken", nil), agenttest.Say("Done."))
	must(loop(nodes.ModelConfig[Chat]{Model: chat}, filler, broken).Run(ctx, add(schema.UserMessage("private"))))
}

func TestEinoCallbacks(t *testing.T) {
	var heard []string
	handler := callbacks.NewHandlerBuilder().
		OnStartFn(func(ctx context.Context, info *callbacks.RunInfo, input callbacks.CallbackInput) context.Context {
			if in := model.ConvCallbackInput(input); in != nil {
				heard = append(heard, fmt.Sprint(info.Component, " ", len(in.Messages)))
			} else {
				heard = append(heard, info.Name+" "+tool.ConvCallbackInput(input).ArgumentsInJSON)
			}
			return ctx
		}).
		OnEndFn(func(ctx context.Context, info *callbacks.RunInfo, _ callbacks.CallbackOutput) context.Context {
			heard = append(heard, "/"+string(info.Component))
			return ctx
		}).
		OnErrorFn(func(ctx context.Context, _ *callbacks.RunInfo, err error) context.Context {
			heard = append(heard, err.Error())
			return ctx
		}).Build()
	observed(callbacks.InitCallbacks(t.Context(), nil, handler))
	require.Equal(t, []string{
		"ChatModel 1", "/ChatModel", `fill {"bytes":3}`, "/Tool",
		"ChatModel 3", "/ChatModel", "broken {}", "private", "ChatModel 5", "/ChatModel",
	}, heard)
}

func TestSpans(t *testing.T) {
	for _, capture := range []string{"", "true"} {
		t.Setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", capture)
		recorder := tracetest.NewSpanRecorder()
		ctx, root := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer("test").Start(t.Context(), "root")
		observed(nodes.WithRun(ctx, &nodes.Run{ContextID: "c1"}))

		var spans []string
		for _, span := range recorder.Ended() {
			require.Equal(t, root.SpanContext(), span.Parent())
			text := fmt.Append(nil, span.Name(), " ", span.Status())
			for _, a := range span.Attributes() {
				text = fmt.Appendf(text, " %s=%v", a.Key, a.Value.AsInterface())
			}
			spans = append(spans, string(text))
		}
		require.Len(t, spans, 5)
		require.Regexp(t, `^chat .*operation.name=chat gen_ai.conversation.id=c1 .*input_tokens=7 gen_ai.usage.output_tokens=2`, spans[0])
		require.Regexp(t, `^execute_tool fill .*gen_ai.tool.name=fill gen_ai.tool.call.id=call_0_0`, spans[1])
		require.Regexp(t, `^execute_tool broken {Error .*error.type=`, spans[3])
		if capture == "" {
			require.NotRegexp(t, "private|xxx|Done", fmt.Sprint(spans))
		} else {
			require.Contains(t, spans[0], `gen_ai.input.messages=[{"parts":[{"content":"private","type":"text"}],"role":"user"}]`)
			require.Contains(t, spans[1], "gen_ai.tool.call.result=xxx")
		}
	}
}
