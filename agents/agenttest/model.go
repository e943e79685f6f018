package agenttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"
)

// Reply is what a scripted model answers to one call.
type Reply struct {
	Text  string
	Calls []ToolCall
	// FinishReason defaults to "stop", or "tool_calls" if there are calls.
	FinishReason string
	Usage        *schema.TokenUsage
	// Err fails the call. In a stream, it comes after Text.
	Err error
}

// ToolCall is a scripted model's request for a tool.
type ToolCall struct {
	Name string
	// Arguments is marshalled as JSON, unless it is a string, which is sent as it is.
	Arguments any
	Extra     map[string]any
}

// Say is a reply in plain text.
func Say(text string) Reply { return Reply{Text: text} }

// Call is a reply that calls a tool.
func Call(name string, arguments any) Reply { return Reply{}.And(name, arguments) }

// And adds a parallel tool call to the reply.
func (r Reply) And(name string, arguments any) Reply {
	r.Calls = append(slices.Clip(r.Calls), ToolCall{Name: name, Arguments: arguments})
	return r
}

// Request is what a scripted model was asked.
type Request struct {
	Messages []*schema.Message
	Tools    []*schema.ToolInfo
}

// Last returns the request's last message.
func (r Request) Last() *schema.Message { return r.Messages[len(r.Messages)-1] }

// Model is a chat model that follows a script. Like a real provider, it refuses
// a history that fails [CheckHistory]. It is safe for concurrent use.
type Model struct {
	script *script
	tools  []*schema.ToolInfo
}

type script struct {
	reply func(ctx context.Context, n int, request Request) Reply

	mu       sync.Mutex
	requests []Request
}

// NewModel returns a model that gives the replies in order, and an error after
// the last.
func NewModel(replies ...Reply) *Model {
	return &Model{script: &script{reply: func(_ context.Context, n int, request Request) Reply {
		if n >= len(replies) {
			return Reply{Err: fmt.Errorf("agenttest: the script has %d replies, and none for %q", len(replies), request.Last().Content)}
		}
		return replies[n]
	}}}
}

// ModelFunc returns a model that computes each reply, for tests in which the
// order of calls is not fixed.
func ModelFunc(reply func(context.Context, Request) Reply) *Model {
	return &Model{script: &script{reply: func(ctx context.Context, _ int, request Request) Reply { return reply(ctx, request) }}}
}

// Requests returns what the model has been asked so far.
func (m *Model) Requests() []Request {
	m.script.mu.Lock()
	defer m.script.mu.Unlock()
	return slices.Clone(m.script.requests)
}

// WithTools returns a model that offers the tools and shares m's script.
func (m *Model) WithTools(tools []*schema.ToolInfo) (model.ToolCallingChatModel, error) {
	return &Model{script: m.script, tools: tools}, nil
}

// Generate returns the next reply.
func (m *Model) Generate(ctx context.Context, input []*schema.Message, _ ...model.Option) (*schema.Message, error) {
	message, err := m.next(ctx, input)
	if err != nil {
		return nil, err
	}
	return message, nil
}

// Stream returns the next reply, a word at a time.
func (m *Model) Stream(ctx context.Context, input []*schema.Message, _ ...model.Option) (*schema.StreamReader[*schema.Message], error) {
	message, err := m.next(ctx, input)
	if message == nil {
		return nil, err
	}
	words := strings.SplitAfter(message.Content, " ")
	reader, writer := schema.Pipe[*schema.Message](len(words) + 1)
	defer writer.Close()
	for _, word := range words {
		writer.Send(schema.AssistantMessage(word, nil), nil)
	}
	message.Content = ""
	writer.Send(message, err)
	return reader, nil
}

func (m *Model) next(ctx context.Context, input []*schema.Message) (*schema.Message, error) {
	if err := errors.Join(ctx.Err(), CheckHistory(input)); err != nil {
		return nil, err
	}
	request := Request{Messages: slices.Clone(input), Tools: m.tools}
	m.script.mu.Lock()
	n := len(m.script.requests)
	m.script.requests = append(m.script.requests, request)
	m.script.mu.Unlock()

	reply := m.script.reply(ctx, n, request)
	message := schema.AssistantMessage(reply.Text, nil)
	message.ResponseMeta = &schema.ResponseMeta{FinishReason: "stop", Usage: reply.Usage}
	for i, call := range reply.Calls {
		arguments, ok := call.Arguments.(string)
		if !ok {
			data, err := json.Marshal(call.Arguments)
			if err != nil {
				return nil, fmt.Errorf("agenttest: arguments for %s: %w", call.Name, err)
			}
			arguments = string(data)
		}
		message.ToolCalls = append(message.ToolCalls, schema.ToolCall{
			ID: fmt.Sprintf("call_%d_%d", n, i), Type: "function", Extra: call.Extra,
			Function: schema.FunctionCall{Name: call.Name, Arguments: arguments},
		})
		message.ResponseMeta.FinishReason = "tool_calls"
	}
	if reply.FinishReason != "" {
		message.ResponseMeta.FinishReason = reply.FinishReason
	}
	return message, reply.Err
}

// CheckHistory reports what one of OpenAI, Claude and Gemini would refuse: a
// conversation that the user does not open, an empty message, arguments that
// are no JSON object, or a tool call that is not followed by exactly one result.
func CheckHistory(messages []*schema.Message) error {
	opened := false
	var waiting []schema.ToolCall
	for i, m := range messages {
		fault := ""
		answered := slices.IndexFunc(waiting, func(c schema.ToolCall) bool { return c.ID == m.ToolCallID && c.Function.Name == m.ToolName })
		switch {
		case m.Content == "" && len(m.ToolCalls)+len(m.UserInputMultiContent)+len(m.AssistantGenMultiContent) == 0:
			fault = "is empty"
		case !opened && m.Role != schema.System && m.Role != schema.User:
			fault = "comes before the first user message"
		case m.Role == schema.Tool && answered < 0:
			fault = "answers no waiting tool call"
		case m.Role == schema.Tool:
			waiting = slices.Delete(waiting, answered, answered+1)
		case len(waiting) > 0:
			fault = "comes before the result of " + waiting[0].Function.Name
		case slices.ContainsFunc(m.ToolCalls, malformed):
			fault = "has a tool call without an ID, a name or an object of arguments"
		default:
			waiting = slices.Clone(m.ToolCalls)
		}
		if fault != "" {
			return fmt.Errorf("agenttest: message %d (%s) %s", i, m.Role, fault)
		}
		opened = opened || m.Role == schema.User
	}
	switch {
	case !opened:
		return errors.New("agenttest: there is no user message")
	case len(waiting) > 0:
		return fmt.Errorf("agenttest: the call of %s has no result", waiting[0].Function.Name)
	}
	return nil
}

func malformed(call schema.ToolCall) bool {
	var arguments map[string]json.RawMessage
	return call.ID == "" || call.Function.Name == "" || json.Unmarshal([]byte(call.Function.Arguments), &arguments) != nil || arguments == nil
}
