package engine

import (
	"context"
	"encoding/json"

	"github.com/cairn/cairn/a2aserver/internal/task"
	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/graph"
)

// Fork is where a thread is to run again from, as in graph.Edit.
type Fork struct {
	Checkpoint graph.CheckpointID `json:"checkpoint,omitzero"`
	Values     json.RawMessage    `json:"values,omitzero"` // an object of fields to overwrite
	AsNode     string             `json:"asNode,omitzero"`
}

// Fork opens a task that runs the thread from a checkpoint. It waits its turn
// like a message, and is returned once it has started or been refused.
func (e *Engine) Fork(ctx context.Context, call *Call, key checkpoint.Key, fork Fork) (*task.Task, error) {
	if e.agents[key.Agent] == nil {
		return nil, checkpoint.ErrNotFound
	}
	l := &letter{Task: task.NewID(key.ID()), Origin: call.origin(ctx), Fork: &fork}
	f, err := e.postOpening(ctx, key, l, checkpoint.Post{IfExists: true})
	if err != nil {
		return nil, err
	}
	defer f.close()
	return f.task, f.until(ctx, func(s task.State) bool { return s != task.Submitted })
}
