package engine

import (
	"context"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/task"
	"github.com/cairn/cairn/a2aserver/internal/webhook"
	"github.com/cairn/cairn/checkpoint"
)

// webhooks returns the settings of a task's webhooks, in the order of their IDs.
func (h *handler) webhooks(ctx context.Context, id a2a.TaskID) ([]*a2a.PushConfig, error) {
	thread, _ := task.ThreadOf(id)
	view, err := h.e.store.Read(ctx, thread, checkpoint.Read{Cursors: true, CursorPrefix: webhook.CursorName(id, "")})
	if err != nil {
		return nil, err
	}
	configs := make([]*a2a.PushConfig, len(view.Cursors))
	for i := range view.Cursors {
		hook, err := webhook.FromCursor(&view.Cursors[i])
		if err != nil {
			return nil, err
		}
		configs[i] = &hook.Config
	}
	return configs, nil
}

// webhookFor returns the cursor that gives a task the webhook, and fills in the
// config's IDs. There is none when the task already has just that webhook:
// clients repeat it with each message, and must not be told everything twice.
func (h *handler) webhookFor(ctx context.Context, id a2a.TaskID, config *a2a.PushConfig, version string, taskExists bool) ([]checkpoint.Cursor, error) {
	if config == nil {
		return nil, nil
	}
	var others []*a2a.PushConfig
	if taskExists {
		var err error
		if others, err = h.webhooks(ctx, id); err != nil {
			return nil, err
		}
	}
	hook, err := webhook.New(id, *config, version)
	if err != nil {
		return nil, refuse(a2a.ErrInvalidParams, "%v", err)
	}
	if i := slices.IndexFunc(others, func(other *a2a.PushConfig) bool { return webhook.Repeats(config, other) }); i >= 0 {
		*config = *others[i]
		return nil, nil
	}
	*config = hook.Config
	if len(others) >= webhook.MaxPerTask && !slices.ContainsFunc(others, func(other *a2a.PushConfig) bool { return other.ID == config.ID }) {
		return nil, refuse(a2a.ErrInvalidParams, "a task may have %d webhooks at most; delete one first", webhook.MaxPerTask)
	}
	cursor, err := hook.Cursor()
	return []checkpoint.Cursor{cursor}, err
}

func (h *handler) CreateTaskPushConfig(ctx context.Context, config *a2a.PushConfig) (*a2a.PushConfig, error) {
	return serve(ctx, h, func(call *Call) (*a2a.PushConfig, error) {
		t, err := h.load(ctx, call, config.TaskID)
		if err != nil {
			return nil, err
		}
		cursors, err := h.webhookFor(ctx, t.ID, config, call.Version, true)
		if err != nil || len(cursors) == 0 {
			return config, err
		}
		return config, h.e.store.PutCursor(ctx, t.Key.ID(), cursors[0])
	})
}

func (h *handler) ownWebhooks(ctx context.Context, call *Call, id a2a.TaskID) ([]*a2a.PushConfig, error) {
	if _, err := h.load(ctx, call, id); err != nil {
		return nil, err
	}
	return h.webhooks(ctx, id)
}

func (h *handler) GetTaskPushConfig(ctx context.Context, request *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return serve(ctx, h, func(call *Call) (*a2a.PushConfig, error) {
		configs, err := h.ownWebhooks(ctx, call, request.TaskID)
		if err != nil {
			return nil, err
		}
		for _, config := range configs {
			if config.ID == request.ID || request.ID == "" { // 0.3 clients may leave the ID out
				return config, nil
			}
		}
		return nil, refuse(a2a.ErrTaskNotFound, "the task has no such webhook")
	})
}

func (h *handler) ListTaskPushConfigs(ctx context.Context, request *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return serve(ctx, h, func(call *Call) (*a2a.ListTaskPushConfigResponse, error) {
		configs, err := h.ownWebhooks(ctx, call, request.TaskID)
		configs = slices.DeleteFunc(configs, func(config *a2a.PushConfig) bool { return config.ID <= request.PageToken })
		response := &a2a.ListTaskPushConfigResponse{Configs: configs}
		if size := request.PageSize; size > 0 && size < len(configs) {
			response.Configs, response.NextPageToken = configs[:size], configs[size-1].ID
		}
		return response, err
	})
}

func (h *handler) DeleteTaskPushConfig(ctx context.Context, request *a2a.DeleteTaskPushConfigRequest) error {
	_, err := serve(ctx, h, func(call *Call) (struct{}, error) {
		t, err := h.load(ctx, call, request.TaskID)
		if err == nil {
			err = h.e.store.DeleteCursor(ctx, t.Key.ID(), webhook.CursorName(t.ID, request.ID))
		}
		return struct{}{}, err
	})
	return err
}
