package nodes

import (
	"errors"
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
type entry struct{ *record }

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

	tokens int // estimated
}

// spent is what a turn has used so far. Each reply carries the running total,
// so that checking a limit counts nothing.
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

func newID() string { return strconv.FormatUint(rand.Uint64(), 36) }

// seal finishes a record that nothing else refers to.
func (r *record) seal() entry {
	if r.ID == "" {
		r.ID = newID()
	}
	r.tokens = estimate(&r.Message)
	return entry{r}
}

func (e entry) export() Message {
	return Message{ID: e.ID, Message: new(stored.Copy(&e.Message)), IsError: e.IsError}
}

func (e entry) Clone() entry { return e }

func (e entry) MarshalJSON() ([]byte, error) { return stored.Marshal(e.record) }

func (e *entry) UnmarshalJSON(data []byte) error {
	var r *record
	if err := stored.Unmarshal(data, &r); err != nil || r == nil { // a removal is logged with null
		return err
	}
	if r.Role == "" {
		return errors.New(`a message needs a "role": system, user, assistant or tool`)
	}
	*e = r.seal()
	return nil
}
