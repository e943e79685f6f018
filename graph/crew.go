package graph

import (
	"context"
	"sync"
	"sync/atomic"
)

// runTasks runs a step's tasks at once. Whoever takes a task first makes sure
// that a spare goroutine is on its way for the rest. So quick tasks share a few
// goroutines, and tasks that block get one each.
func (sc *scope) runTasks(ctx context.Context) {
	tasks := sc.frame.Tasks
	if len(tasks) == 1 {
		sc.runTask(ctx, 0)
		return
	}
	crew := &crew{scope: sc, tasks: int64(len(tasks))}
	crew.size.Store(1)
	crew.work(ctx)
	crew.others.Wait()
}

// crew is the goroutines that run one step.
type crew struct {
	scope       *scope
	tasks       int64
	taken, size atomic.Int64
	spare       atomic.Bool
	others      sync.WaitGroup
}

func (c *crew) work(ctx context.Context) {
	limit := int64(c.scope.graph.maxParallel)
	for n := c.taken.Add(1); n <= c.tasks; n = c.taken.Add(1) {
		if n < c.tasks && !c.spare.Load() && c.spare.CompareAndSwap(false, true) && (limit == 0 || c.size.Add(1) <= limit) {
			c.others.Go(func() {
				c.spare.Store(false)
				c.work(ctx)
			})
		}
		c.scope.runTask(ctx, int(n-1))
	}
}
