package graph

import (
	"errors"
	"slices"
	"unsafe"
)

// mergeError is a field whose writes could not be merged, and who made them.
type mergeError struct {
	err      error
	culprits []*view
}

func (e *mergeError) Error() string { return e.err.Error() }
func (e *mergeError) Unwrap() error { return e.err }

// counted returns the views whose writes to the field may count: all of them,
// or the last that overwrote it.
func (f *fieldSpec) counted(views []*view) (_ []*view, overwrites int) {
	counted := views
	for i, v := range views {
		if f.header(v.state).over {
			counted = views[i : i+1]
			overwrites++
		}
	}
	return counted, overwrites
}

// blame names the views that wrote to the field, or only those that overwrote it.
func (f *fieldSpec) blame(views []*view, overwrote bool) []*view {
	return slices.DeleteFunc(slices.Clone(views), func(v *view) bool {
		h := f.header(v.state)
		return !h.wrote || overwrote && !h.over
	})
}

// conflict reports the first field that several of the tasks, whose views these are, set or overwrote.
func (l *layout) conflict(views []*view, tasks []task) error {
	for _, f := range l.fields {
		if _, overwrites := f.counted(views); overwrites > 1 {
			err := &ConflictError{Field: f.name}
			for _, t := range tasks {
				if t.view != nil && f.header(t.view.state).over {
					err.Nodes = append(err.Nodes, t.Node)
				}
			}
			return &mergeError{err, f.blame(views, true)}
		}
	}
	return nil
}

// merge returns base with the views' writes applied in order, in the memory of
// spare unless that is nil. Given the results that reducers had in an earlier
// merge, it takes those and runs no user code.
func (l *layout) merge(spare, base state, views []*view, results *view) (state, error) {
	next := l.copyState(spare, base)
	for _, f := range l.fields {
		counted, _ := f.counted(views)
		if results != nil && f.verb == verbUpdate {
			counted = []*view{results}
		}
		for _, v := range counted {
			if !f.header(v.state).wrote {
				continue
			}
			if err := f.in(next).merge(f.in(v.state)); err != nil {
				return nil, &mergeError{f.explain(err), f.blame(views, false)}
			}
		}
	}
	return next, nil
}

// results encodes what the reducers made of the views' writes.
func (l *layout) results(merged state, views []*view) ([]write, error) {
	var results []write
	for _, f := range l.fields {
		if f.verb != verbUpdate {
			continue
		}
		if writers := f.blame(views, false); len(writers) > 0 {
			w, err := f.encode(f.in(merged).whole(), true)
			if err != nil {
				return nil, &mergeError{err, writers}
			}
			results = append(results, w)
		}
	}
	return results, nil
}

// absorb makes the writes of one step, whose views have this layout, the own
// writes of the part of another view that starts at offset.
func (l *layout) absorb(into *view, offset uintptr, views []*view) error {
	part := unsafe.Add(into.state, offset)
	var errs []error
	for _, f := range l.fields {
		counted, _ := f.counted(views)
		for _, v := range counted {
			if from, to := f.header(v.state), f.header(part); from.wrote {
				to.wrote, to.over = true, to.over || from.over
				if err := f.in(part).absorb(f.in(v.state)); err != nil {
					errs = append(errs, f.explain(err))
				}
			}
		}
	}
	return errors.Join(errs...)
}
