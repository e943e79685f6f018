package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/nodes"
)

var wireStates = map[State]a2a.TaskState{
	Submitted: a2a.TaskStateSubmitted, Working: a2a.TaskStateWorking,
	InputRequired: a2a.TaskStateInputRequired, AuthRequired: a2a.TaskStateAuthRequired,
	Completed: a2a.TaskStateCompleted, Failed: a2a.TaskStateFailed,
	Canceled: a2a.TaskStateCanceled, Rejected: a2a.TaskStateRejected,
}

// StateOf returns the stored name of an A2A state.
func StateOf(wire a2a.TaskState) (State, bool) {
	for state, w := range wireStates {
		if w == wire {
			return state, true
		}
	}
	return "", false
}

// Info returns the IDs that the task's events carry.
func (t *Task) Info() a2a.TaskInfo { return a2a.TaskInfo{TaskID: t.ID, ContextID: t.Key.Context} }

// Wire returns the task as A2A has it, with the last historyLength messages,
// or all of them for nil.
func (t *Task) Wire(historyLength *int) *a2a.Task {
	info := t.Info()
	out := &a2a.Task{ID: t.ID, ContextID: info.ContextID, Status: t.Status.wire(info), Metadata: t.Status.metadata()}
	history := t.History
	if historyLength != nil {
		history = history[max(0, len(history)-*historyLength):]
	}
	for i := range history {
		out.History = append(out.History, history[i].Wire(info))
	}
	for i := range t.Artifacts {
		out.Artifacts = append(out.Artifacts, t.Artifacts[i].wire())
	}
	if t.Usage != (nodes.Usage{}) {
		out.SetMeta("usage", map[string]any{"inputTokens": t.Usage.InputTokens, "outputTokens": t.Usage.OutputTokens})
	}
	return out
}

// Event returns the A2A event that reports the update, or nil if none does.
func (u *Update) Event(contextID string) a2a.Event {
	switch {
	case u.Status != nil:
		return &a2a.TaskStatusUpdateEvent{
			TaskID: u.Task, ContextID: contextID, Metadata: u.Status.metadata(),
			Status: u.Status.wire(a2a.TaskInfo{TaskID: u.Task, ContextID: contextID}),
		}
	case u.Artifact != nil:
		event := &a2a.TaskArtifactUpdateEvent{
			TaskID: u.Task, ContextID: contextID, Artifact: u.Artifact.wire(), Append: u.Append, LastChunk: u.Last,
		}
		if len(u.Artifact.Parts) == 0 { // A2A has no removal, and no artifact without parts
			event.Artifact.Parts = a2a.ContentParts{a2a.NewTextPart("")}
			event.SetMeta("withdrawn", true)
		}
		return event
	default:
		return nil
	}
}

func (s *Status) wire(info a2a.TaskInfo) a2a.TaskStatus {
	at := time.UnixMicro(s.Time).UTC().Truncate(time.Millisecond)
	out := a2a.TaskStatus{State: wireStates[s.State], Timestamp: &at}
	if s.Message != nil {
		out.Message = s.Message.Wire(info)
	}
	return out
}

func (s *Status) metadata() map[string]any {
	if s.Successor == "" {
		return nil
	}
	return map[string]any{"successor": string(s.Successor)}
}

// Wire returns the message as A2A has it.
func (m *Message) Wire(info a2a.TaskInfo) *a2a.Message {
	role := a2a.MessageRoleUser
	if m.FromAgent {
		role = a2a.MessageRoleAgent
	}
	return &a2a.Message{
		ID: m.ID, Role: role, TaskID: info.TaskID, ContextID: info.ContextID, Parts: WireParts(m.Parts),
		Metadata: Object(m.Metadata), Extensions: m.Extensions, ReferenceTasks: m.References,
	}
}

func (a *Artifact) wire() *a2a.Artifact {
	return &a2a.Artifact{ID: a2a.ArtifactID(valid(a.ID)), Name: valid(a.Name), Description: valid(a.Description), Parts: WireParts(a.Parts)}
}

// valid replaces each byte that is not UTF-8, as storing the text does. gRPC
// would refuse the whole reply.
func valid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

// WireParts returns parts as A2A has them.
func WireParts(parts []Part) a2a.ContentParts {
	out := make(a2a.ContentParts, len(parts))
	for i, p := range parts {
		out[i] = &a2a.Part{MediaType: valid(p.MediaType), Filename: valid(p.Filename), Metadata: Object(p.Metadata)}
		switch {
		case p.Data != nil:
			out[i].Content = a2a.Data{Value: Value(p.Data)}
		case p.Raw != nil:
			out[i].Content = a2a.Raw(p.Raw)
		case p.URL != "":
			out[i].Content = a2a.URL(valid(p.URL))
		default:
			out[i].Content = a2a.Text(valid(p.Text))
		}
	}
	return out
}

// MessageOf returns a user's message in its stored form.
func MessageOf(m *a2a.Message) (*Message, error) {
	parts, err := PartsOf(m.Parts)
	if err != nil {
		return nil, err
	}
	metadata, err := EncodeObject(m.Metadata)
	return &Message{ID: m.ID, Parts: parts, Metadata: metadata, Extensions: m.Extensions, References: m.ReferenceTasks}, err
}

// PartsOf returns a copy of parts in their stored form.
func PartsOf(parts []*a2a.Part) ([]Part, error) {
	out := make([]Part, len(parts))
	for i, p := range parts {
		if err := out[i].read(p); err != nil {
			return nil, fmt.Errorf("part %d: %w", i+1, err)
		}
	}
	return out, nil
}

func (p *Part) read(wire *a2a.Part) (err error) {
	if wire == nil || wire.Content == nil {
		return errors.New("it holds no text, data, file or URL")
	}
	p.MediaType, p.Filename = wire.MediaType, wire.Filename
	switch content := wire.Content.(type) {
	case a2a.Text:
		p.Text = string(content)
	case a2a.Raw:
		p.Raw = append([]byte{}, content...)
	case a2a.URL:
		p.URL = string(content)
	case a2a.Data:
		if p.Data, err = json.Marshal(content.Value); err != nil {
			return err
		}
	}
	p.Metadata, err = EncodeObject(wire.Metadata)
	return err
}
