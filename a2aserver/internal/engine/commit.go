package engine

import (
	"slices"
	"time"

	"github.com/cairn/cairn/a2aserver/internal/task"
	"github.com/cairn/cairn/checkpoint"
)

// change is what a commit does to a thread's tasks and inbox. Building one
// changes nothing, so it can be dropped if its commit never comes.
type change struct {
	tasks   []*task.Task // the ones that it touches
	updates []task.Update
	letters []*letter // dealt with
	// edits change what a task's cell holds beyond its updates.
	edits []func()
	// busy keeps the lease even if nothing seems left to do.
	busy bool
}

func (c *change) touch(t *task.Task) {
	if !slices.Contains(c.tasks, t) {
		c.tasks = append(c.tasks, t)
	}
}

func (c *change) add(t *task.Task, updates ...task.Update) {
	c.touch(t)
	for _, u := range updates {
		u.Task = t.ID
		c.updates = append(c.updates, u)
	}
}

func (c *change) edit(t *task.Task, edit func()) {
	c.touch(t)
	c.edits = append(c.edits, edit)
}

// settle pauses or ends a task that has no answer, and withdraws its draft.
func (c *change) settle(t *task.Task, status *task.Status) {
	if i := t.Artifact(task.AnswerID); i >= 0 {
		c.add(t, task.Update{Artifact: &task.Artifact{ID: task.AnswerID, Name: t.Artifacts[i].Name}, Last: true})
	}
	c.add(t, task.Update{Status: status})
}

// commit stores the change together with whatever the graph put in c, and then
// tells the waiting request. It releases the lease if the thread is at rest.
// After one failure the worker's tasks may be ahead of the store, so every
// later commit fails too.
func (w *worker) commit(c *checkpoint.Commit, ch *change) error {
	if w.broken == nil {
		w.broken = w.tryCommit(c, ch)
	}
	if w.broken != nil && w.run != nil {
		w.run.cancel(w.broken)
	}
	return w.broken
}

func (w *worker) tryCommit(c *checkpoint.Commit, ch *change) error {
	if err := w.stage(c, ch); err != nil {
		return err
	}
	w.inbox = slices.DeleteFunc(w.inbox, func(l *letter) bool { return slices.Contains(ch.letters, l) })
	for _, l := range ch.letters {
		c.Ack = append(c.Ack, l.number)
		if l.Parcel != "" {
			c.Cells = append(c.Cells, checkpoint.Cell{Name: l.Parcel})
		}
	}
	c.Release = !ch.busy && len(w.inbox) == 0 && (w.current == nil || w.current.Status.State.Paused())
	if c.Release && w.current != nil {
		c.Due = w.current.Deadline()
	}

	start := time.Now()
	receipt, err := w.writer.Commit(w.writer.Context(), c)
	if err != nil {
		w.e.metrics.storeErrors.Inc()
		return err
	}
	w.e.metrics.commits.Observe(time.Since(start).Seconds())
	w.released = receipt.Released
	if w.released && w.current == nil {
		w.e.idle.Add(w.lease.Thread, receipt.Head)
	}
	w.announce(task.Batch{At: receipt.Head.Position, Updates: ch.updates})

	if receipt.Unread != len(w.inbox) {
		if ch.busy {
			w.nudge()
			return nil
		}
		return w.fetchMail()
	}
	return nil
}

// stage applies the change to the worker's tasks, and writes it into c.
func (w *worker) stage(c *checkpoint.Commit, ch *change) error {
	if len(ch.updates) > 0 {
		record, err := task.Record(ch.updates)
		if err != nil {
			return err
		}
		c.Records = append(c.Records, record)
	}
	for _, edit := range ch.edits {
		edit()
	}
	end := w.writer.Head().Position + checkpoint.Position(len(c.Records))
	was, rewrote := w.current, false
	for _, t := range ch.tasks {
		if !advance(t, ch.updates, end) && len(ch.edits) == 0 {
			continue
		}
		cell, err := t.Cell()
		if err != nil {
			return err
		}
		c.Cells, rewrote = append(c.Cells, cell), true
		if !t.Status.State.Finished() {
			w.current = t
		} else if w.current == t {
			w.current = nil
		}
	}
	if w.current != was {
		cell := checkpoint.Cell{Name: currentCell}
		if w.current != nil {
			cell.Value = []byte(w.current.ID)
		}
		c.Cells = append(c.Cells, cell)
	}
	if rewrote {
		return w.listApprovals(c)
	}
	return nil
}

// advance applies t's updates, and reports whether its cell must be rewritten.
func advance(t *task.Task, updates []task.Update, end checkpoint.Position) (rewrite bool) {
	for i := range updates {
		if u := &updates[i]; u.Task == t.ID {
			rewrite = rewrite || t.Status.State != task.Working
			t.Apply(u)
		}
	}
	t.At = end
	for i := range t.Questions {
		if t.Questions[i].Asked == 0 {
			t.Questions[i].Asked = end
		}
	}
	return rewrite || t.Status.State != task.Working
}

// announce counts what was committed, and feeds it to the request that waits.
func (w *worker) announce(batch task.Batch) {
	if len(batch.Updates) == 0 {
		return
	}
	for i := range batch.Updates {
		if status := batch.Updates[i].Status; status != nil && status.State.Settled() {
			w.e.metrics.tasks.WithLabelValues(w.agent.Name, string(status.State)).Inc()
		}
	}
	select {
	case w.feed <- batch:
	default:
		w.closeFeed()
	}
}
