package task

import (
	"context"
	"fmt"
	"strconv"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/checkpoint"
)

// A task's updates are records of its thread's log, and the task is also a
// cell there. Every change rewrites the cell, except the progress and chunks
// of a working task. So the cell alone is exact in every other state, and a
// long answer costs storage in proportion to its length.
const (
	recordKind = 't'
	readBatch  = 256
)

// CellName returns the name of the cell that holds a task.
func CellName(id a2a.TaskID) string { return "t/" + string(id) }

// Cell returns the task as a cell, listed under its state.
func (t *Task) Cell() (checkpoint.Cell, error) {
	value, err := Encode(t)
	state := t.Status.State
	return checkpoint.Cell{
		Name: CellName(t.ID), Value: value, Rank: t.Status.Time,
		Indexes: []string{
			Index(checkpoint.Key{Agent: t.Key.Agent}, state),
			Index(checkpoint.Key{Agent: t.Key.Agent, Owner: t.Key.Owner}, state),
			Index(t.Key, state),
		},
	}, err
}

// Index names the index of an agent's tasks in one state. The scope may narrow
// it to an owner, and then to a context.
func Index(scope checkpoint.Key, state State) string {
	return "tasks/" + string(state) + "/" + scope.Agent + "/" + strconv.Itoa(len(scope.Owner)) + "/" + scope.Owner + scope.Context
}

// Record returns updates as one record of the log.
func Record(updates []Update) (checkpoint.Record, error) {
	data, err := Encode(updates)
	return checkpoint.Record{Kind: recordKind, Format: format, Data: data}, err
}

// Batch is the updates of one record.
type Batch struct {
	At      checkpoint.Position
	Updates []Update
}

// ReadLog returns some of the batches after a position, how far it read, and
// whether there are more.
func ReadLog(ctx context.Context, store checkpoint.Store, thread checkpoint.ThreadID, after checkpoint.Position) (
	batches []Batch, end checkpoint.Position, more bool, err error,
) {
	view, err := store.Read(ctx, thread, checkpoint.Read{After: after, Limit: readBatch})
	if err != nil {
		return nil, after, false, err
	}
	if view.Head.Position == after {
		return nil, after, false, nil
	}
	if len(view.Records) == 0 || view.Records[0].ID.Position != after+1 {
		return nil, after, false, fmt.Errorf("the log no longer holds what followed position %d: %w", after, checkpoint.ErrConflict)
	}
	for _, record := range view.Records {
		end = record.ID.Position
		if record.Kind != recordKind {
			continue
		}
		batch := Batch{At: end}
		if err := Decode(record.Data, &batch.Updates); err != nil {
			return nil, after, false, err
		}
		batches = append(batches, batch)
	}
	return batches, end, end < view.Head.Position, nil
}

// Load returns a task as it stands, with At set to how far its log was read.
// It returns checkpoint.ErrNotFound when there is none.
func Load(ctx context.Context, store checkpoint.Store, id a2a.TaskID) (*Task, error) {
	thread, ok := ThreadOf(id)
	if !ok {
		return nil, checkpoint.ErrNotFound
	}
	view, err := store.Read(ctx, thread, checkpoint.Read{Cells: []string{CellName(id)}})
	if err != nil {
		return nil, err
	}
	if view.Cells[0] == nil {
		return nil, checkpoint.ErrNotFound
	}
	t := new(Task)
	if err := Decode(view.Cells[0], t); err != nil {
		return nil, err
	}
	if t.Status.State != Working || t.Origin == nil { // it has no run yet
		t.At = view.Head.Position
	}
	for more := t.At < view.Head.Position; more; {
		var batches []Batch
		if batches, t.At, more, err = ReadLog(ctx, store, thread, t.At); err != nil {
			return nil, err
		}
		for _, batch := range batches {
			for i := range batch.Updates {
				if u := &batch.Updates[i]; u.Task == id {
					t.Apply(u)
				}
			}
		}
	}
	return t, nil
}
