package engine

import (
	"context"
	"fmt"
	"iter"
	"runtime/debug"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/task"
	"github.com/cairn/cairn/checkpoint"
)

// handler is one agent's a2asrv.RequestHandler.
type handler struct {
	e     *Engine
	agent *Agent
}

// shield turns a panic in do into an error.
func shield(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

// serve runs one operation, and lets out only errors that are fit for clients.
func serve[T any](ctx context.Context, h *handler, operation func(*Call) (T, error)) (result T, err error) {
	call, _ := ctx.Value(callKey{}).(*Call)
	if call == nil {
		return result, refuse(a2a.ErrUnauthenticated, "the request has no caller")
	}
	err = shield(func() error {
		value, err := operation(call)
		if err == nil {
			result = value
		}
		return err
	})
	return result, h.e.Public(err)
}

// serveStream is serve for an operation that yields events.
func serveStream(ctx context.Context, h *handler, operation func(*Call, func(a2a.Event) bool) error) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		listening := true
		_, err := serve(ctx, h, func(call *Call) (struct{}, error) {
			return struct{}{}, operation(call, func(event a2a.Event) bool {
				listening = yield(event, nil)
				return listening
			})
		})
		if err != nil && listening {
			yield(nil, err)
		}
	}
}

// load returns one of the caller's tasks with this agent. Anyone else's is not found.
func (h *handler) load(ctx context.Context, call *Call, id a2a.TaskID) (*task.Task, error) {
	if id == "" {
		return nil, refuse(a2a.ErrInvalidParams, "the request names no task")
	}
	t, err := task.Load(ctx, h.e.store, id)
	if err == nil && (t.Key.Owner != call.Owner || t.Key.Agent != h.agent.Name) {
		return nil, taskNotFound()
	}
	return t, err
}

func checkHistoryLength(length *int) error {
	if length != nil && *length < 0 {
		return refuse(a2a.ErrInvalidParams, "historyLength must not be negative")
	}
	return nil
}

func (h *handler) GetTask(ctx context.Context, request *a2a.GetTaskRequest) (*a2a.Task, error) {
	return serve(ctx, h, func(call *Call) (*a2a.Task, error) {
		if err := checkHistoryLength(request.HistoryLength); err != nil {
			return nil, err
		}
		t, err := h.load(ctx, call, request.ID)
		if err != nil {
			return nil, err
		}
		return t.Wire(request.HistoryLength), nil
	})
}

func (h *handler) SubscribeToTask(ctx context.Context, request *a2a.SubscribeToTaskRequest) iter.Seq2[a2a.Event, error] {
	return serveStream(ctx, h, func(call *Call, yield func(a2a.Event) bool) error {
		t, err := h.load(ctx, call, request.ID)
		if err != nil {
			return err
		}
		if t.Status.State.Finished() {
			return refuse(a2a.ErrUnsupportedOperation, "the task is %s and has no more updates; get it instead", t.Status.State)
		}
		return h.e.Watch(ctx, t, yield)
	})
}

// Watch yields the task, and then its events until it is finished.
func (e *Engine) Watch(ctx context.Context, t *task.Task, yield func(a2a.Event) bool) error {
	f := &follower{e: e, task: t}
	defer f.close()
	return f.stream(ctx, nil, task.State.Finished, yield)
}

func (h *handler) CancelTask(ctx context.Context, request *a2a.CancelTaskRequest) (*a2a.Task, error) {
	return serve(ctx, h, func(call *Call) (*a2a.Task, error) {
		t, err := h.load(ctx, call, request.ID)
		if err == nil {
			err = h.e.Cancel(ctx, t)
		}
		if err != nil {
			return nil, err
		}
		return t.Wire(nil), nil
	})
}

// Cancel cancels a task on whichever replica runs it, and brings t up to date.
func (e *Engine) Cancel(ctx context.Context, t *task.Task) error {
	if !t.Status.State.Finished() {
		l := &letter{Kind: cancelLetter, Task: t.ID, Time: time.Now().UnixMicro()}
		f, err := e.post(ctx, t, l, checkpoint.Post{IfExists: true})
		if err != nil {
			return err
		}
		defer f.close()
		if err := f.until(ctx, task.State.Finished); err != nil || t.Status.State == task.Canceled {
			return err
		}
	}
	return refuse(a2a.ErrTaskNotCancelable, "the task is already %s", t.Status.State)
}

func (h *handler) GetExtendedAgentCard(ctx context.Context, _ *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return serve(ctx, h, func(*Call) (*a2a.AgentCard, error) {
		if h.agent.ExtendedCard == nil {
			return nil, refuse(a2a.ErrUnsupportedOperation, "this agent has no extended card")
		}
		return h.agent.ExtendedCard, nil
	})
}
