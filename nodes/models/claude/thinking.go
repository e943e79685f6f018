package claude

import (
	"encoding/json"
	"strings"

	"github.com/cloudwego/eino/schema"

	"github.com/cairn/cairn/nodes/models/internal/provider"
)

// thinkingKey is where a reply's Extra holds its thinking, as JSON text.
const thinkingKey = "claude_thinking"

// thinking is a reply's thinking blocks. Claude wants them back unchanged and
// in their places, but only while everything before them is as it was: after
// the history is trimmed, or the prompt or the tools change, it rejects them.
type thinking struct {
	Version  int       `json:"v"`
	Prefix   string    `json:"prefix"` // the digest of the request that the reply answered
	Thoughts []thought `json:"thoughts"`
}

type thought struct {
	Text  int             `json:"text,omitempty"`  // how many bytes of text came before it
	Calls int             `json:"calls,omitempty"` // and how many calls
	Block json.RawMessage `json:"block"`
}

func thinkingOf(m *schema.Message) (t thinking, ok bool) {
	stored, ok := m.Extra[thinkingKey].(string)
	return t, ok && json.Unmarshal([]byte(stored), &t) == nil && t.Version == 1
}

// weave returns the message's content blocks with the thoughts among them.
func (t thinking) weave(m *schema.Message) json.RawMessage {
	var blocks []any
	text, calls := 0, 0
	advance := func(toText, toCalls int) {
		if toText = min(toText, len(m.Content)); toText > text && strings.TrimSpace(m.Content[text:toText]) != "" {
			blocks = append(blocks, map[string]string{"type": "text", "text": m.Content[text:toText]})
			text = toText
		}
		for ; calls < min(toCalls, len(m.ToolCalls)); calls++ {
			call := m.ToolCalls[calls]
			blocks = append(blocks, map[string]any{
				"type": "tool_use", "id": call.ID, "name": call.Function.Name, "input": json.RawMessage(call.Function.Arguments),
			})
		}
	}
	for _, thought := range t.Thoughts {
		advance(thought.Text, thought.Calls)
		blocks = append(blocks, thought.Block)
	}
	advance(len(m.Content), len(m.ToolCalls))
	return provider.JSON(blocks)
}
