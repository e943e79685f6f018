package a2aserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/engine"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
)

// Agent is a compiled graph as A2A clients see it. A context is one of the
// graph's threads, and a task is one run with its pauses.
type Agent[S any] struct {
	Graph *graph.App[S]
	// Name is the agent's part of its URL and of its threads' keys, so changing
	// it leaves those threads behind. It defaults to the graph's name.
	Name string

	// Card describes the agent. The server adds URLs, capabilities and security,
	// and refuses parts of a type that the card's input modes do not name.
	Card a2a.AgentCard
	// ExtendedCard, if set, is the card for callers who have authenticated.
	ExtendedCard *a2a.AgentCard

	// Input writes a message that starts a turn into the state. An error rejects
	// the task, and its text goes to the client. If the state holds
	// nodes.Messages, the default adds the message to them, with its files.
	Input func(*a2a.Message, *S) error
	// Output reads the answer from a finished run's state. If the state holds
	// nodes.Messages, the default is the text of the last one.
	Output func(*S) []*a2a.Part
	// Artifact names the artifact that holds the answer. It defaults to "answer".
	Artifact string

	// Reply, if set, sees each message that names no task. Parts that it returns
	// go back as a bare Message: no task is made and nothing is stored.
	Reply func(context.Context, *a2a.Message) ([]*a2a.Part, error)
	// Busy says what becomes of a message while its context has a run going.
	Busy Busy
}

// Busy is a policy for a message that finds its context busy.
type Busy = engine.Busy

// The policies for a busy context.
const (
	Wait      = engine.Wait      // it takes its turn, in order of arrival
	Reject    = engine.Reject    // it is refused, and can be sent again later
	Interrupt = engine.Interrupt // it cancels the run and goes next
)

// Servable is an Agent of any state type.
type Servable interface {
	bind() (*engine.Agent, error)
}

var agentName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

func (a Agent[S]) bind() (*engine.Agent, error) {
	if a.Graph == nil {
		return nil, errors.New("an agent has no Graph; compile one and check the error")
	}
	name := cmp.Or(a.Name, a.Graph.Name())
	if !agentName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot be part of a URL; give the agent a Name of up to 64 letters, digits, dots, dashes and underscores", name)
	}
	inputModes := []string{"text/plain", "application/json"}
	if a.Input == nil || a.Output == nil {
		messages, err := nodes.MessagesOf[S]()
		if err != nil {
			return nil, fmt.Errorf("agent %q needs both Input and Output: %w", name, err)
		}
		if a.Input == nil {
			inputModes = conversationModes
			a.Input = func(m *a2a.Message, s *S) error { return addUserMessage(messages(s), m) }
		}
		if a.Output == nil {
			a.Output = func(s *S) []*a2a.Part { return lastReply(messages(s)) }
		}
	}
	card := a.Card
	card.Name, card.Version = cmp.Or(card.Name, name), cmp.Or(card.Version, "1.0.0")
	if len(card.DefaultInputModes) == 0 {
		card.DefaultInputModes = inputModes
	}
	if len(card.DefaultOutputModes) == 0 {
		card.DefaultOutputModes = []string{"text/plain", "application/json"}
	}
	return engine.Bind(engine.Agent{
		Name: name, Card: card, ExtendedCard: a.ExtendedCard,
		Artifact: cmp.Or(a.Artifact, "answer"), Reply: a.Reply, Busy: a.Busy,
	}, a.Graph, a.Input, a.Output), nil
}
