package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/task"
	"github.com/cairn/cairn/checkpoint"
)

// Approval is a pending request for leave, or any question put to a role.
type Approval struct {
	Task     a2a.TaskID     `json:"task"`
	Thread   checkpoint.Key `json:"thread"`
	Since    time.Time      `json:"since"`
	Question task.Question  `json:"question"`
}

// ApprovalPage is a page of approvals, newest first.
type ApprovalPage struct {
	Approvals []*Approval
	Total     int
	Next      string
}

// approvalIndex lists an agent's approvals that demand the role, or all of
// them for none.
func approvalIndex(agent, role string) string { return "approvals/" + agent + "/" + role }

func approvalCellName(t *task.Task, q task.Question) string { return "q/" + string(t.ID) + "/" + q.ID }

func approvalCellNames(t *task.Task) (names []string) {
	if t != nil {
		for _, q := range t.Questions {
			if !isPlain(q) {
				names = append(names, approvalCellName(t, q))
			}
		}
	}
	return names
}

// listApprovals has c bring the thread's listed approvals in line with its task.
func (w *worker) listApprovals(c *checkpoint.Commit) error {
	t, was := w.current, w.listed
	w.listed = approvalCellNames(t)
	for _, name := range was {
		if !slices.Contains(w.listed, name) {
			c.Cells = append(c.Cells, checkpoint.Cell{Name: name})
		}
	}
	if len(w.listed) == 0 {
		return nil
	}
	for _, q := range t.Questions {
		name := approvalCellName(t, q)
		if isPlain(q) || slices.Contains(was, name) {
			continue
		}
		value, err := task.Encode(Approval{Task: t.ID, Thread: t.Key, Since: time.UnixMicro(t.Status.Time).UTC(), Question: q})
		if err != nil {
			return err
		}
		indexes := slices.Compact([]string{approvalIndex(t.Key.Agent, ""), approvalIndex(t.Key.Agent, q.Role)})
		c.Cells = append(c.Cells, checkpoint.Cell{Name: name, Value: value, Indexes: indexes, Rank: t.Status.Time})
	}
	return nil
}

// Approvals lists the pending approvals that demand one of the roles, or every
// pending approval if all is set.
func (e *Engine) Approvals(ctx context.Context, roles []string, all bool, page string, size int) (*ApprovalPage, error) {
	roles = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(roles))), func(role string) bool { return role == "" })
	if all {
		roles = []string{""}
	}
	size, err := pageSize(size)
	if err != nil || len(roles) == 0 {
		return &ApprovalPage{}, err
	}
	query := checkpoint.Query{Page: page, Limit: size}
	for _, agent := range e.names {
		for _, role := range roles {
			query.Indexes = append(query.Indexes, approvalIndex(agent, role))
		}
	}
	listed, err := e.store.List(ctx, query)
	if err != nil {
		return nil, err
	}
	approvals, err := decodeEntries[Approval](listed)
	return &ApprovalPage{Approvals: approvals, Total: listed.Total, Next: listed.Next}, err
}

// Decide answers one of t's questions in the caller's name, and follows t until
// that is stored. The caller of Decide checks that they are entitled to.
func (e *Engine) Decide(ctx context.Context, call *Call, t *task.Task, question string, value json.RawMessage) error {
	l := &letter{Key: rand.Text(), Origin: call.origin(ctx), Decision: &decision{Question: question, Value: value}, at: t.At}
	if _, err := answersIn(l, t.Questions); err != nil {
		return refuse(a2a.ErrInvalidParams, "the decision was not taken: %v", err)
	}
	f, err := e.postAnswer(ctx, t, l, checkpoint.Post{})
	if err != nil {
		return err
	}
	f.close()
	if f.took(declined(l.Key)) {
		return refuse(a2a.ErrUnsupportedOperation, "the decision was not taken: someone else decided first, or the deadline passed")
	}
	return nil
}

// declined is the mark that a task leaves beside a decision that came too late.
func declined(key string) string { return key + "!" }
