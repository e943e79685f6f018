package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/task"
	"github.com/cairn/cairn/checkpoint"
)

const (
	defaultPageSize = 50
	maxPageSize     = 100
)

// TaskQuery selects a page of tasks, newest status first.
type TaskQuery struct {
	// Scope narrows the list by each part that is set. Context needs Owner.
	Scope checkpoint.Key
	State task.State
	Since time.Time
	Page  string
	Size  int
}

// TaskPage is a page of tasks. A working task in it is as it was when it
// started working, which is also the time that it is ordered by.
type TaskPage struct {
	Tasks []*task.Task
	Total int
	Next  string
}

func pageSize(asked int) (int, error) {
	if asked < 0 || asked > maxPageSize {
		return 0, refuse(a2a.ErrInvalidParams, "the page size must be from 1 to %d", maxPageSize)
	}
	return cmp.Or(asked, defaultPageSize), nil
}

// Tasks lists the served agents' tasks.
func (e *Engine) Tasks(ctx context.Context, q TaskQuery) (*TaskPage, error) {
	size, err := pageSize(q.Size)
	if err != nil {
		return nil, err
	}
	query := checkpoint.Query{Page: q.Page, Limit: size, MinRank: max(0, q.Since.UnixMicro())}
	agents, states := e.names, task.States
	if q.Scope.Agent != "" {
		agents = []string{q.Scope.Agent}
		if q.Scope.Context != "" {
			query.Thread = new(q.Scope.ID())
		}
	}
	if q.State != "" {
		states = []task.State{q.State}
	}
	for _, q.Scope.Agent = range agents {
		for _, state := range states {
			query.Indexes = append(query.Indexes, task.Index(q.Scope, state))
		}
	}
	page, err := e.store.List(ctx, query)
	if err != nil {
		return nil, err
	}
	tasks, err := decodeEntries[task.Task](page)
	return &TaskPage{Tasks: tasks, Total: page.Total, Next: page.Next}, err
}

func decodeEntries[T any](page *checkpoint.Page) ([]*T, error) {
	values := make([]*T, len(page.Entries))
	for i, entry := range page.Entries {
		if err := task.Decode(entry.Value, &values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (h *handler) ListTasks(ctx context.Context, request *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	return serve(ctx, h, func(call *Call) (*a2a.ListTasksResponse, error) {
		query, err := h.taskQuery(call, request)
		if err != nil {
			return nil, err
		}
		page, err := h.e.Tasks(ctx, query)
		if err != nil {
			return nil, err
		}
		response := &a2a.ListTasksResponse{
			Tasks: make([]*a2a.Task, len(page.Tasks)), TotalSize: page.Total,
			PageSize: cmp.Or(query.Size, defaultPageSize), NextPageToken: page.Next,
		}
		for i, t := range page.Tasks {
			if !request.IncludeArtifacts {
				t.Artifacts = nil
			} else if t.Status.State == task.Working {
				now, err := task.Load(ctx, h.e.store, t.ID)
				if err != nil {
					return nil, err
				}
				t.Artifacts = now.Artifacts
			}
			response.Tasks[i] = t.Wire(request.HistoryLength)
		}
		return response, nil
	})
}

func (h *handler) taskQuery(call *Call, request *a2a.ListTasksRequest) (TaskQuery, error) {
	query := TaskQuery{
		Scope: checkpoint.Key{Owner: call.Owner, Agent: h.agent.Name, Context: request.ContextID},
		Page:  request.PageToken, Size: request.PageSize,
	}
	if call.Anonymous {
		return query, refuse(a2a.ErrUnsupportedOperation, "a public server does not list tasks; get them by their IDs")
	}
	if request.StatusTimestampAfter != nil {
		query.Since = *request.StatusTimestampAfter
	}
	query.State, _ = task.StateOf(request.Status)
	return query, checkHistoryLength(request.HistoryLength)
}
