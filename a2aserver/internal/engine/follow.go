package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/task"
	"github.com/cairn/cairn/checkpoint"
)

const (
	feedSize = 16
	// followPoll bounds the delay that a lost notification can cause.
	followPoll = 10 * time.Second
)

// follower keeps a request's own copy of a task up to date with what is stored.
// While the request's own worker runs, that feeds it each commit; a follower
// that falls behind, or has no such worker, reads the log. So a slow one holds
// up nothing, and at most one page of the log.
type follower struct {
	e    *Engine
	task *task.Task
	feed chan task.Batch

	unread   []task.Batch
	caughtUp bool
	wake     <-chan struct{}
	unfollow func()
}

func (f *follower) close() {
	if f.unfollow != nil {
		f.unfollow()
		f.unfollow = nil
	}
}

func (f *follower) took(key string) bool { return slices.Contains(f.task.Took, key) }

// until follows the task until done holds between two commits.
func (f *follower) until(ctx context.Context, done func(task.State) bool) error {
	return f.each(ctx, done, func(*task.Update) bool { return true })
}

// each is until, passing on every update. It ends early when yield says so.
func (f *follower) each(ctx context.Context, done func(task.State) bool, yield func(*task.Update) bool) error {
	for !done(f.task.Status.State) {
		batch, err := f.next(ctx)
		if err != nil {
			return err
		}
		f.task.At = batch.At
		for i := range batch.Updates {
			if u := &batch.Updates[i]; u.Task == f.task.ID {
				if f.task.Apply(u); !yield(u) {
					return nil
				}
			}
		}
	}
	return nil
}

// stream yields the task as it stands, then its events until done holds.
func (f *follower) stream(ctx context.Context, historyLength *int, done func(task.State) bool, yield func(a2a.Event) bool) error {
	if !yield(f.task.Wire(historyLength)) {
		return nil
	}
	return f.each(ctx, done, func(u *task.Update) bool {
		event := u.Event(f.task.Key.Context)
		return event == nil || yield(event)
	})
}

func (f *follower) next(ctx context.Context) (task.Batch, error) {
	for len(f.unread) == 0 {
		var poll <-chan time.Time
		if f.feed == nil {
			if !f.caughtUp {
				if err := f.read(ctx); errors.Is(err, checkpoint.ErrUnavailable) {
					return task.Batch{}, refuse(ErrUnavailable, "the store is unavailable; task %s is kept, so subscribe to it again shortly (reference %s)",
						f.task.ID, f.e.report("a request could not reach the store", err))
				} else if err != nil {
					return task.Batch{}, err
				}
				continue
			}
			poll = time.After(followPoll)
		}
		select {
		case batch, open := <-f.feed:
			if open {
				return batch, nil
			}
			f.feed = nil
		case <-f.wake:
		case <-poll:
		case <-ctx.Done():
			return task.Batch{}, ctx.Err()
		case <-f.e.stopped:
			return task.Batch{}, refuse(ErrUnavailable, "this server is stopping; task %s goes on, so subscribe to it again", f.task.ID)
		}
		f.caughtUp = false
	}
	batch := f.unread[0]
	f.unread = f.unread[1:]
	return batch, nil
}

// read fetches the next page of the log. It ends with an empty batch, which
// moves the task's position past records that are not about tasks.
func (f *follower) read(ctx context.Context) (err error) {
	thread, _ := task.ThreadOf(f.task.ID)
	if f.unfollow == nil {
		if f.wake, f.unfollow, err = f.e.store.Follow(ctx, thread); err != nil {
			return err
		}
	}
	batches, end, more, err := task.ReadLog(ctx, f.e.store, thread, f.task.At)
	batches = append(batches, task.Batch{At: end})
	f.unread, f.caughtUp = batches, !more
	return err
}
