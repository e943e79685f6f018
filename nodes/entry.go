package nodes

import (
	"hash/maphash"
	"math/rand/v2"
	"strconv"

	"github.com/cloudwego/eino/schema"

	"github.com/cairn/cairn/nodes/internal/stored"
)

// Message is an Eino message with its place in a conversation.
type Message struct {
	ID string
	*schema.Message
	// IsError marks a tool result that reports a failure or a refusal.
	IsError bool
}

// entry is a message as a conversation holds it. It never changes once added,
// so the graph shares it between tasks instead of copying it.
//
// Beside the record lies all that is needed to lay out a model's input, so that
// this is a quick pass over one array.
type entry struct {
	*record
	// link is what the entry does to a checksum of unanswered calls: a call adds
	// its ID's hash, and a result takes that away.
	link   uint64
	tokens int32 // estimated
	traits
}

type traits uint8

const (
	isResult traits = 1 << iota
	hasCut
	unfit // providers refuse it as it is: it is empty, or a result that names no tool
)

func (t traits) has(trait traits) bool { return t&trait != 0 }

type record struct {
	ID             string `json:"id"`
	schema.Message `json:",inline"`

	// Of a tool result:
	IsError bool     `json:"is_error,omitzero"`
	Direct  bool     `json:"direct,omitzero"`  // it is the agent's answer
	Failure *failure `json:"failure,omitzero"` // it ends the run

	// Of a model's reply:
	Spent spent `json:"spent,omitzero"`
	Cut   *cut  `json:"cut,omitzero"`
}

// spent is what a turn has used so far. Each reply carries the running total,
// so that checking a limit counts nothing. A tool result carries the tokens of
// the agent that it was delegated to.
type spent struct {
	Calls  int `json:"calls"`
	Tokens int `json:"tokens"`
}

// failure is a [Failure] as it is stored. The cause may hold secrets, so it
// lasts only as long as the process.
type failure struct {
	Reason   string `json:"reason"`
	Rejected bool   `json:"rejected,omitzero"`
	cause    error
}

func newID() string { return strconv.FormatUint(rand.Uint64(), 32) }

// seal finishes a record that nothing else refers to.
func (r *record) seal() entry {
	if r.ID == "" {
		r.ID = newID()
	}
	e := entry{record: r, tokens: int32(estimate(&r.Message))}
	for i := range r.ToolCalls {
		e.link += linkOf(r.ToolCalls[i].ID)
	}
	if r.Role == schema.Tool {
		e.link, e.traits = -linkOf(r.ToolCallID), isResult
	}
	if r.Cut != nil {
		e.traits |= hasCut
	}
	if isEmpty(&r.Message) || r.Role == schema.Tool && r.ToolName == "" {
		e.traits |= unfit
	}
	return e
}

var linkSeed = maphash.MakeSeed()

func linkOf(callID string) uint64 { return maphash.String(linkSeed, callID) }

// noText stands in for an empty message or result, which providers refuse.
const noText = "(no text)"

// forModel returns the message, which must not be changed, as a model gets it.
func (e entry) forModel() *schema.Message {
	if !isEmpty(&e.Message) {
		return &e.Message
	}
	return &schema.Message{Role: e.Role, Content: noText, ToolCallID: e.ToolCallID, ToolName: e.ToolName}
}

func (e entry) export() Message {
	return Message{ID: e.ID, Message: new(stored.Copy(&e.Message)), IsError: e.IsError}
}

func (e entry) Clone() entry { return e }

// compactFormat starts an entry in the compact form. Any other is JSON.
const compactFormat = 1

func (e entry) MarshalBinary() ([]byte, error) {
	if e.record == nil || e.Failure != nil || e.Cut != nil || !stored.Simple(&e.Message) {
		return e.MarshalJSON()
	}
	c := stored.Writing(append(make([]byte, 0, 128+int(e.tokens)*bytesPerToken), compactFormat))
	c.Bool(e.IsError)
	c.Bool(e.Direct)
	e.compact(&c)
	return c.Bytes(), nil
}

func (e *entry) UnmarshalBinary(data []byte) error {
	if len(data) == 0 || data[0] != compactFormat {
		return e.UnmarshalJSON(data)
	}
	c := stored.Reading(data[1:])
	r := &record{IsError: c.Bool(false), Direct: c.Bool(false)}
	r.compact(&c)
	*e = r.seal()
	return c.Err()
}

func (r *record) compact(c *stored.Compact) {
	c.Strings(&r.ID)
	c.Ints(&r.Spent.Calls, &r.Spent.Tokens)
	c.Message(&r.Message)
}

func (e entry) MarshalJSON() ([]byte, error) { return stored.Marshal(e.record) }

func (e *entry) UnmarshalJSON(data []byte) error {
	var r *record
	if err := stored.Unmarshal(data, &r); err != nil || r == nil { // a removal is logged with null
		return err
	}
	*e = r.seal()
	return nil
}
