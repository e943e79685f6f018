package agenttest

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/cairn/cairn/internal/a2aconn"
)

// Chat is one conversation with an agent. Each message waits until its task
// ends or asks something, and the message after a question answers it.
type Chat struct {
	// ContextID names the conversation. The first reply sets it.
	ContextID string

	t       testing.TB
	client  *a2aclient.Client
	waiting a2a.TaskID // the task that asked a question, if any
}

// Chat starts a conversation.
func (s *Server) Chat(options ...Option) *Chat {
	s.t.Helper()
	return &Chat{t: s.t, client: s.Client(options...)}
}

// Send sends text.
func (c *Chat) Send(text string) *Turn {
	c.t.Helper()
	return c.SendParts(a2a.NewTextPart(text))
}

// SendData sends a value as a data part.
func (c *Chat) SendData(value any) *Turn {
	c.t.Helper()
	return c.SendParts(a2a.NewDataPart(value))
}

// SendParts sends a message of any parts.
func (c *Chat) SendParts(parts ...*a2a.Part) *Turn {
	c.t.Helper()
	result, err := c.client.SendMessage(c.t.Context(), c.request(parts...))
	must(c.t, "sending a message", err)
	return c.turn(result)
}

// Stream sends text, and keeps the events of the reply in the turn.
func (c *Chat) Stream(text string) *Turn {
	c.t.Helper()
	var events []a2a.Event
	for event, err := range c.client.SendStreamingMessage(c.t.Context(), c.request(a2a.NewTextPart(text))) {
		must(c.t, "streaming a message", err)
		events = append(events, event)
	}
	if len(events) == 0 {
		must(c.t, "streaming a message", errors.New("the stream held no event"))
	}
	result := events[0]
	if task, ok := result.(*a2a.Task); ok {
		var err error
		result, err = c.client.GetTask(c.t.Context(), &a2a.GetTaskRequest{ID: task.ID})
		must(c.t, "getting the task", err)
	}
	turn := c.turn(result)
	turn.Events = events
	return turn
}

// Cancel cancels the task that is waiting for an answer.
func (c *Chat) Cancel() *Turn {
	c.t.Helper()
	task, err := c.client.CancelTask(c.t.Context(), &a2a.CancelTaskRequest{ID: c.waiting})
	must(c.t, "canceling the waiting task", err)
	return c.turn(task)
}

func (c *Chat) request(parts ...*a2a.Part) *a2a.SendMessageRequest {
	in := a2a.TaskInfo{TaskID: c.waiting, ContextID: c.ContextID}
	return &a2a.SendMessageRequest{Message: a2a.NewMessageForTask(a2a.MessageRoleUser, in, parts...)}
}

func (c *Chat) turn(result a2a.Event) *Turn {
	turn := &Turn{t: c.t}
	c.ContextID = result.TaskInfo().ContextID
	switch result := result.(type) {
	case *a2a.Message:
		turn.Message = result
	case *a2a.Task:
		turn.Task, c.waiting = result, result.ID
		if result.Status.State.Terminal() {
			c.waiting = ""
		}
	}
	return turn
}

// Turn is what came of one message.
type Turn struct {
	// Task is nil when the agent replied with a bare Message.
	Task    *a2a.Task
	Message *a2a.Message
	// Events are those of a streamed reply.
	Events []a2a.Event

	t testing.TB
}

// State returns the task's state. A bare message counts as completed.
func (t *Turn) State() a2a.TaskState {
	if t.Task == nil {
		return a2a.TaskStateCompleted
	}
	return t.Task.Status.State
}

// Parts returns the answer of a completed task, and else the question or the
// reason in its status.
func (t *Turn) Parts() []*a2a.Part {
	if t.Task == nil {
		return t.Message.Parts
	}
	answer := slices.IndexFunc(t.Task.Artifacts, func(a *a2a.Artifact) bool { return a.ID == "answer" })
	switch {
	case answer >= 0 && t.State() == a2a.TaskStateCompleted:
		return t.Task.Artifacts[answer].Parts
	case t.Task.Status.Message != nil:
		return t.Task.Status.Message.Parts
	default:
		return nil
	}
}

// Text returns the text among Parts.
func (t *Turn) Text() string { return a2aconn.Text(t.Parts()) }

// Data decodes the first data part among Parts into a pointer.
func (t *Turn) Data(into any) {
	t.t.Helper()
	parts := t.Parts()
	i := slices.IndexFunc(parts, func(p *a2a.Part) bool { return p.Data() != nil })
	if i < 0 {
		t.t.Fatalf("agenttest: the reply has no data part; it is %s and says %q", t.State(), t.Text())
	}
	raw, err := json.Marshal(parts[i].Data())
	must(t.t, "decoding the data part", errors.Join(err, json.Unmarshal(raw, into)))
}

// Artifact returns the task's artifact of that name, or nil.
func (t *Turn) Artifact(name string) *a2a.Artifact {
	if t.Task != nil {
		for _, artifact := range t.Task.Artifacts {
			if artifact.Name == name {
				return artifact
			}
		}
	}
	return nil
}
