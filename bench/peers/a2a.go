package peers

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"

	"github.com/cairn/cairn/bench/script"
)

// A2AGo serves Eino's ReAct agent through a2a-go's default request handler. It
// keeps tasks in memory, and conversations nowhere.
func A2AGo(ctx context.Context, s script.Script) (http.Handler, error) {
	agent, err := EinoReAct(ctx, s)
	if err != nil {
		return nil, err
	}
	executor := a2asrv.AgentExecutorFunc(func(ctx context.Context, task *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
		return func(yield func(a2a.Event, error) bool) {
			emit := func(event a2a.Event) bool { return yield(event, nil) }
			if !emit(a2a.NewSubmittedTask(task, task.Message)) || !emit(a2a.NewStatusUpdateEvent(task, a2a.TaskStateWorking, nil)) {
				return
			}
			if err := streamAnswer(ctx, agent, task, emit); err != nil {
				yield(nil, err)
			}
		}
	})
	mux := http.NewServeMux()
	mux.Handle("/", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(executor)))
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{Name: "counter"}))
	return mux, nil
}

// streamAnswer emits the agent's tokens as chunks of one artifact, and then
// completes the task.
func streamAnswer(ctx context.Context, agent *react.Agent, task *a2asrv.ExecutorContext, emit func(a2a.Event) bool) error {
	stream, err := agent.Stream(ctx, []*schema.Message{schema.UserMessage(task.Message.Parts[0].Text())})
	if err != nil {
		return err
	}
	defer stream.Close()
	var artifact a2a.ArtifactID
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			emit(a2a.NewStatusUpdateEvent(task, a2a.TaskStateCompleted, nil))
			return nil
		} else if err != nil {
			return err
		}
		var event *a2a.TaskArtifactUpdateEvent
		if part := a2a.NewTextPart(chunk.Content); artifact == "" {
			event = a2a.NewArtifactEvent(task, part)
			artifact = event.Artifact.ID
		} else {
			event = a2a.NewArtifactUpdateEvent(task, artifact, part)
		}
		if !emit(event) {
			return nil
		}
	}
}
