package admin

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/engine"
	"github.com/cairn/cairn/a2aserver/internal/task"
	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/internal/adminapi"
)

const requestLength = 200 // characters of a task's first message that a list shows

func describe(t *task.Task, detail bool) adminapi.Task {
	entry := adminapi.Task{
		ID: t.ID, Thread: adminapi.ThreadOf(t.Key), State: string(t.Status.State),
		Updated: time.UnixMicro(t.Status.Time).UTC(), Usage: t.Usage, Position: t.At,
	}
	if entry.Forked = len(t.History) == 0 || t.History[0].FromAgent; !entry.Forked {
		parts := t.History[0].Parts
		if i := slices.IndexFunc(parts, func(p task.Part) bool { return p.Text != "" }); i >= 0 {
			entry.Request = fmt.Sprintf("%.*s", requestLength, parts[i].Text)
		}
	}
	if detail {
		entry.Detail = t.Wire(nil)
	}
	return entry
}

func (a *api) tasks(x *exchange) (any, error) {
	query := x.query("agent", "owner", "thread", "state", "since", "detail", "page", "size")
	wanted := engine.TaskQuery{
		Scope: checkpoint.Key{Agent: query.Get("agent"), Owner: query.Get("owner")},
		State: task.State(query.Get("state")), Since: query.time("since"), Page: query.Get("page"), Size: query.size(),
	}
	detail := query.flag("detail")
	if wanted.State != "" && !slices.Contains(task.States, wanted.State) {
		query.fail("state must be one of %v", task.States)
	}
	if query.err != nil {
		return nil, query.err
	}
	list := adminapi.Tasks{Tasks: []adminapi.Task{}}
	if thread := query.Get("thread"); thread != "" {
		key, err := a.keyOf(x.Context(), thread)
		if err != nil || !within(key, wanted.Scope) {
			return list, err
		}
		wanted.Scope = key
	}
	page, err := a.Engine.Tasks(x.Context(), wanted)
	if err != nil {
		return nil, err
	}
	list.Total, list.Next = page.Total, page.Next
	for _, t := range page.Tasks {
		list.Tasks = append(list.Tasks, describe(t, detail))
	}
	return list, nil
}

func within(key, scope checkpoint.Key) bool {
	return (scope.Agent == "" || scope.Agent == key.Agent) && (scope.Owner == "" || scope.Owner == key.Owner)
}

func (a *api) loadTask(x *exchange) (*task.Task, error) {
	return task.Load(x.Context(), a.Store, a2a.TaskID(x.PathValue("id")))
}

func (a *api) task(x *exchange) (any, error) {
	t, err := a.loadTask(x)
	if err != nil {
		return nil, err
	}
	return describe(t, true), nil
}

// watchTask sends the task and then its A2A events, until it is finished.
func (a *api) watchTask(x *exchange) (_ any, failure error) {
	t, err := a.loadTask(x)
	if err != nil {
		return nil, err
	}
	defer x.stream()()
	err = a.Engine.Watch(x.Context(), t, func(event a2a.Event) bool {
		failure = x.write(a2a.StreamResponse{Event: event})
		return failure == nil
	})
	if err != nil {
		return nil, err
	}
	return nil, failure
}

func (a *api) cancel(x *exchange) (any, error) {
	t, err := a.loadTask(x)
	if err != nil {
		return nil, err
	}
	if _, err := a.Engine.Reader(t.Key); err != nil {
		return nil, refuse(http.StatusConflict, "ask a server of the agent %q to cancel its task", t.Key.Agent)
	}
	if err := a.Engine.Cancel(x.Context(), t); err != nil {
		return nil, err
	}
	a.audit(x, "a task was canceled", "task", t.ID)
	return describe(t, true), nil
}
