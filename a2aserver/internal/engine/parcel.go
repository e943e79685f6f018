package engine

import (
	"crypto/rand"

	"github.com/cairn/cairn/a2aserver/internal/task"
	"github.com/cairn/cairn/checkpoint"
)

// maxLetterBytes bounds what a letter puts in the inbox. Each renewal of a lease
// fetches the whole inbox, so a larger letter waits in a cell until its turn.
const maxLetterBytes = 4 << 10

// wrap puts the letter in the post.
func (l *letter) wrap(post *checkpoint.Post) (err error) {
	if post.Data, err = task.Encode(l); err != nil || len(post.Data) <= maxLetterBytes {
		return err
	}
	l.Parcel = "p/" + rand.Text()
	post.Cells = append(post.Cells, checkpoint.Cell{Name: l.Parcel, Value: post.Data})
	post.Data, err = task.Encode(&letter{Kind: l.Kind, Task: l.Task, Time: l.Time, Parcel: l.Parcel})
	return err
}

// unwrap fetches whatever of the letter is still in its parcel.
func (w *worker) unwrap(l *letter) error {
	if l.Parcel == "" || l.Origin != nil {
		return nil
	}
	view, err := w.e.store.Read(w.writer.Context(), w.lease.Thread, checkpoint.Read{Cells: []string{l.Parcel}})
	if err != nil {
		return err
	}
	return task.Decode(view.Cells[0], l)
}
