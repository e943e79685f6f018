package admin

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/cloudwego/eino/schema"

	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/internal/adminapi"
	"github.com/cairn/cairn/nodes"
)

func (a *api) history(x *exchange) (any, error) {
	query := x.query("page", "size")
	size := query.size()
	_, reader, err := a.open(x)
	if err = cmp.Or(query.err, err); err != nil {
		return nil, err
	}
	page, err := reader.History(x.Context(), query.Get("page"), size)
	if err != nil {
		return nil, err
	}
	history := adminapi.History{Steps: make([]adminapi.Step, len(page.Checkpoints)), Next: page.Next}
	for i := range page.Checkpoints {
		history.Steps[i] = stepOf(&page.Checkpoints[i])
	}
	return history, nil
}

func stepOf(c *graph.Checkpoint) adminapi.Step {
	step := adminapi.Step{
		Checkpoint: c.ID, Parent: c.Parent, Position: c.Position, Cause: c.Cause, Time: c.Time.UTC(),
		Runs: make([]adminapi.Run, len(c.Tasks)), Answers: c.Answers,
	}
	for i, t := range c.Tasks {
		step.Runs[i] = adminapi.Run{Node: t.Node, Status: t.Status, Seconds: t.Duration.Seconds(), Error: t.Error, Writes: orEmpty(t.Writes)}
		for _, w := range t.Writes {
			// An input, an edit or an overwrite may bring old replies, which cost nothing now.
			if c.Cause == graph.CauseStep && w.Op != "overwrite" {
				addUsage(&step.Usage, w.Value)
			}
		}
	}
	return step
}

// addUsage counts the tokens of the model replies in a write to nodes.Messages.
func addUsage(usage *nodes.Usage, write json.RawMessage) {
	var puts []struct {
		Value struct {
			Meta schema.ResponseMeta `json:"response_meta"`
		}
	}
	if !bytes.Contains(write, []byte(`"response_meta"`)) || json.Unmarshal(write, &puts) != nil {
		return
	}
	for _, put := range puts {
		if spent := put.Value.Meta.Usage; spent != nil {
			usage.InputTokens += spent.PromptTokens
			usage.OutputTokens += spent.CompletionTokens
		}
	}
}
