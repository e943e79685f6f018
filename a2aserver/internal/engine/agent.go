package engine

import (
	"context"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// Busy is a policy for a message that finds its context busy.
type Busy int

// The policies for a busy context.
const (
	Wait Busy = iota
	Reject
	Interrupt
)

// Agent is a served graph, whatever its state type. Bind makes one.
type Agent struct {
	Name         string
	Card         a2a.AgentCard
	ExtendedCard *a2a.AgentCard
	Artifact     string // the name of the answer
	Reply        func(context.Context, *a2a.Message) ([]*a2a.Part, error)
	Busy         Busy

	inputModes, outputModes []string // of the card and its skills
	program                 program
}
