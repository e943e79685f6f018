package task

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/checkpoint"
)

// NewID returns a fresh task ID, which begins with its thread's ID.
func NewID(thread checkpoint.ThreadID) a2a.TaskID {
	return a2a.TaskID(thread.String() + "-" + randomHex(1))
}

// ThreadOf returns the thread that a task ID names, if it has the right form.
func ThreadOf(id a2a.TaskID) (checkpoint.ThreadID, bool) {
	prefix, _, found := strings.Cut(string(id), "-")
	thread, err := checkpoint.ParseThreadID(prefix)
	return thread, found && err == nil
}

// randomHex returns 64 random bits for each word. They need only be unique:
// what keeps a task ID from being guessed is the thread ID in it.
func randomHex(words int) string {
	raw := make([]byte, 0, 16)
	for range words {
		raw = binary.BigEndian.AppendUint64(raw, rand.Uint64()) //nolint:gosec // see above
	}
	return hex.EncodeToString(raw)
}
