package stored

import (
	"encoding/binary"
	"errors"

	"github.com/cloudwego/eino/schema"
)

// Compact is a short binary form for messages that are [Simple]. One sequence
// of calls describes a value, and either writes or reads it.
type Compact struct {
	data    []byte
	text    string // what is left to read; strings are cut from it without a copy
	reading bool
	damaged bool
}

// Writing returns a Compact that appends to data.
func Writing(data []byte) Compact { return Compact{data: data} }

// Reading returns a Compact that reads data.
func Reading(data []byte) Compact { return Compact{data: data, text: string(data), reading: true} }

// Bytes returns what has been written.
func (c *Compact) Bytes() []byte { return c.data }

// Err reports whether the data was not what has been read from it.
func (c *Compact) Err() error {
	if c.damaged || c.text != "" {
		return errors.New("a stored message is damaged")
	}
	return nil
}

// Ints writes or reads numbers.
func (c *Compact) Ints(numbers ...*int) {
	for _, p := range numbers {
		if !c.reading {
			c.data = binary.AppendVarint(c.data, int64(*p))
		} else if value, n := binary.Varint(c.data[len(c.data)-len(c.text):]); n > 0 {
			*p, c.text = int(value), c.text[n:]
		} else {
			c.damaged = true
		}
	}
}

// Bool writes or reads a flag, and returns it.
func (c *Compact) Bool(flag bool) bool {
	n := 0
	if flag {
		n = 1
	}
	c.Ints(&n)
	return n != 0
}

// Strings writes or reads texts.
func (c *Compact) Strings(texts ...*string) {
	for _, p := range texts {
		if n := c.length(len(*p)); c.reading {
			*p, c.text = c.text[:n], c.text[n:]
		} else {
			c.data = append(c.data, *p...)
		}
	}
}

func (c *Compact) length(n int) int {
	if c.Ints(&n); c.reading && (n < 0 || n > len(c.text)) {
		c.damaged = true
		return 0
	}
	return n
}

// present writes or reads whether p is set, and makes its value when reading.
func present[T any](c *Compact, p **T) bool {
	set := c.Bool(*p != nil)
	if set && c.reading {
		*p = new(T)
	}
	return set
}

// Message writes or reads a message.
func (c *Compact) Message(m *schema.Message) {
	c.Strings((*string)(&m.Role), &m.Content, &m.Name, &m.ToolCallID, &m.ToolName, &m.ReasoningContent)
	if n := c.length(len(m.ToolCalls)); c.reading && n > 0 {
		m.ToolCalls = make([]schema.ToolCall, n)
	}
	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		c.Strings(&call.ID, &call.Type, &call.Function.Name, &call.Function.Arguments)
		if present(c, &call.Index) {
			c.Ints(call.Index)
		}
	}
	if !present(c, &m.ResponseMeta) {
		return
	}
	if c.Strings(&m.ResponseMeta.FinishReason); present(c, &m.ResponseMeta.Usage) {
		u := m.ResponseMeta.Usage
		c.Ints(&u.PromptTokens, &u.CompletionTokens, &u.TotalTokens, &u.PromptTokenDetails.CachedTokens,
			&u.PromptTokenDetails.CacheWriteTokens, &u.CompletionTokensDetails.ReasoningTokens)
	}
}
