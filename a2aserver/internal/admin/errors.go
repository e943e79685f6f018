package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/engine"
	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/archive"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/internal/adminapi"
)

// statusNames are those that HTTP+JSON gives with each code.
var statusNames = map[int]string{
	http.StatusBadRequest:            "INVALID_ARGUMENT",
	http.StatusForbidden:             "PERMISSION_DENIED",
	http.StatusNotFound:              "NOT_FOUND",
	http.StatusConflict:              "FAILED_PRECONDITION",
	http.StatusRequestEntityTooLarge: "INVALID_ARGUMENT",
	http.StatusUnsupportedMediaType:  "INVALID_ARGUMENT",
	http.StatusTooManyRequests:       "RESOURCE_EXHAUSTED",
	http.StatusInternalServerError:   "INTERNAL",
	http.StatusServiceUnavailable:    "UNAVAILABLE",
}

// plainKinds are the errors whose own text an operator may read.
var plainKinds = []struct {
	kind error
	code int
}{
	{a2a.ErrInvalidParams, http.StatusBadRequest},
	{checkpoint.ErrBadPage, http.StatusBadRequest},
	{checkpoint.ErrInvalid, http.StatusBadRequest},
	{archive.ErrDamaged, http.StatusBadRequest},
	{a2a.ErrTaskNotFound, http.StatusNotFound},
	{graph.ErrNoCheckpoint, http.StatusNotFound},
	{a2a.ErrUnsupportedOperation, http.StatusConflict},
	{a2a.ErrTaskNotCancelable, http.StatusConflict},
	{checkpoint.ErrExists, http.StatusConflict},
	{graph.ErrIncompatible, http.StatusConflict},
	{engine.ErrOverloaded, http.StatusTooManyRequests},
	{engine.ErrUnavailable, http.StatusServiceUnavailable},
}

var errNoThread = refuse(http.StatusNotFound, "no such thread")

func refuse(code int, format string, args ...any) error {
	return newError(code, fmt.Sprintf(format, args...))
}

func newError(code int, message string) *adminapi.Error {
	return &adminapi.Error{Code: code, Status: statusNames[code], Message: message}
}

// refusal returns what the client is told of err. The detail of a fault goes
// to the log, under a reference.
func (a *api) refusal(err error) *adminapi.Error {
	if refusal, ok := errors.AsType[*adminapi.Error](err); ok {
		return refusal
	}
	if errors.Is(err, context.Canceled) { // if anyone is still listening, it is not they who left
		return newError(http.StatusServiceUnavailable, "this server is stopping; try again")
	}
	if codeOf(err) == http.StatusInternalServerError {
		err = a.Engine.Public(err)
	}
	return newError(codeOf(err), err.Error())
}

func codeOf(err error) int {
	for _, plain := range plainKinds {
		if errors.Is(err, plain.kind) {
			return plain.code
		}
	}
	return http.StatusInternalServerError
}

// ofThread words a missing thread as such; the engine would call it a task.
func ofThread(err error) error {
	if errors.Is(err, checkpoint.ErrNotFound) {
		return errNoThread
	}
	return err
}
