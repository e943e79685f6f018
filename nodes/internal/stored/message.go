// Package stored gives Eino's messages a JSON form that reads back exactly.
//
// Plain JSON does not: a message's Extra maps hold values of any type, such as
// the bytes of a thought signature, and the provider needs them back unchanged.
package stored

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cloudwego/eino/schema"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var plain = json.JoinOptions(
	jsonv1.OmitEmptyWithLegacySemantics(true),
	jsonv1.FormatDurationAsNano(true),
	json.FormatNilSliceAsNull(true),
	json.FormatNilMapAsNull(true),
	json.Deterministic(true),
	jsontext.AllowInvalidUTF8(true),
)

var exact = json.JoinOptions(plain,
	json.WithMarshalers(json.MarshalToFunc(marshalExtra)),
	json.WithUnmarshalers(json.UnmarshalFromFunc(unmarshalExtra)),
)

// Marshal encodes a value that holds messages.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, exact) }

// Unmarshal decodes what Marshal wrote.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, exact) }

// Copy returns a deep copy of m that equals what a store would give back, so a
// run sees the same message before and after a restart. A message that cannot
// be encoded is copied shallowly, and Marshal reports the fault.
func Copy(m *schema.Message) schema.Message {
	if !Simple(m) {
		var c schema.Message
		if data, err := Marshal(m); err == nil && Unmarshal(data, &c) == nil {
			return c
		}
	}
	c := *m
	c.ToolCalls = nil
	if len(m.ToolCalls) > 0 {
		c.ToolCalls = slices.Clone(m.ToolCalls)
		for i := range c.ToolCalls {
			c.ToolCalls[i].Index = copyOf(c.ToolCalls[i].Index)
		}
	}
	if c.ResponseMeta = copyOf(m.ResponseMeta); c.ResponseMeta != nil {
		c.ResponseMeta.Usage = copyOf(m.ResponseMeta.Usage)
	}
	return c
}

// Text returns s as a store would give it back.
func Text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// Simple reports whether m holds only valid text, tool calls and token counts.
func Simple(m *schema.Message) bool {
	for i := range m.ToolCalls {
		if call := &m.ToolCalls[i]; call.Extra != nil || !utf8.ValidString(call.Function.Arguments) {
			return false
		}
	}
	return m.Extra == nil && m.UserInputMultiContent == nil && m.AssistantGenMultiContent == nil &&
		m.MultiContent == nil &&
		(m.ResponseMeta == nil || m.ResponseMeta.LogProbs == nil) &&
		utf8.ValidString(m.Content) && utf8.ValidString(m.ReasoningContent)
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}
