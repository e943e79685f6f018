package nodes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cloudwego/eino/components"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"
)

// Runnable makes a node of any Eino Runnable, such as a compiled chain. in
// reads its input from the state, and out writes its output there.
func Runnable[S, In, Out any](r compose.Runnable[In, Out], in func(*S) In, out func(*S, Out), opts ...compose.Option) func(context.Context, *S) error {
	return func(ctx context.Context, s *S) error {
		output, err := r.Invoke(ctx, in(s), opts...)
		if err == nil {
			out(s, output)
		}
		return err
	}
}

// EinoTool makes a tool of any Eino tool: invokable or streamable, plain or
// enhanced. Unlike Eino, it checks the arguments against the tool's schema.
func EinoTool(source tool.BaseTool, opts ...ToolOption) *Tool {
	info, err := source.Info(context.Background())
	if err != nil {
		return &Tool{info: &schema.ToolInfo{}, err: fmt.Errorf("tool %T gives no description: %w", source, err)}
	}
	params, err := info.ToJSONSchema()
	t := &Tool{info: info, err: err, ownCallbacks: components.IsCallbacksEnabled(source)}
	if run := einoRunner(source); run != nil {
		t.run = func(ctx context.Context, _ any, args string) (Result, error) { return run(ctx, args) }
	} else {
		t.err = fmt.Errorf("%T has neither InvokableRun nor StreamableRun", source)
	}
	if params == nil {
		return t.compile(anyObject).With(opts...)
	}
	return t.compile(params).With(opts...)
}

func einoRunner(source tool.BaseTool) func(context.Context, string) (Result, error) {
	switch source := source.(type) {
	case tool.InvokableTool:
		return func(ctx context.Context, args string) (Result, error) {
			text, err := source.InvokableRun(ctx, args)
			return Result{Text: text}, err
		}
	case tool.EnhancedInvokableTool:
		return func(ctx context.Context, args string) (Result, error) {
			return enhancedResult(source.InvokableRun(ctx, &schema.ToolArgument{Text: args}))
		}
	case tool.StreamableTool:
		return func(ctx context.Context, args string) (Result, error) {
			chunks, err := drain(source.StreamableRun(ctx, args))
			return Result{Text: strings.Join(chunks, "")}, err
		}
	case tool.EnhancedStreamableTool:
		return func(ctx context.Context, args string) (Result, error) {
			chunks, err := drain(source.StreamableRun(ctx, &schema.ToolArgument{Text: args}))
			if err != nil {
				return Result{}, err
			}
			return enhancedResult(schema.ConcatToolResults(chunks))
		}
	default:
		return nil
	}
}

func enhancedResult(output *schema.ToolResult, err error) (Result, error) {
	if err != nil || output == nil {
		return Result{}, err
	}
	parts, err := output.ToMessageInputParts()
	var result Result
	var texts []string
	for _, part := range parts {
		if part.Type == schema.ChatMessagePartTypeText {
			texts = append(texts, part.Text)
		} else {
			result.Parts = append(result.Parts, part)
		}
	}
	result.Text = strings.Join(texts, "\n")
	return result, err
}

// drain reads a stream to its end, unless opening it failed.
func drain[T any](stream *schema.StreamReader[T], err error) ([]T, error) {
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	var chunks []T
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return chunks, nil
		}
		if err != nil {
			return chunks, err
		}
		chunks = append(chunks, chunk)
	}
}
