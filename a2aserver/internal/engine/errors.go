package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/checkpoint"
)

// Refusals that are worth trying again later. Both are A2A server errors.
var (
	ErrOverloaded  = fmt.Errorf("overloaded: %w", a2a.ErrServerError)
	ErrUnavailable = fmt.Errorf("unavailable: %w", a2a.ErrServerError)
)

// refuse returns an error of the given kind whose text is fit for clients.
func refuse(kind error, format string, args ...any) error {
	return a2a.NewError(kind, fmt.Sprintf(format, args...))
}

func taskNotFound() error { return refuse(a2a.ErrTaskNotFound, "task not found") }

// Public returns what a client may be told of err. Anything but a refusal goes
// to the log, under a reference that the client gets.
func (e *Engine) Public(err error) error {
	if refusal, ok := errors.AsType[*a2a.Error](err); ok {
		return refusal
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, checkpoint.ErrNotFound):
		return taskNotFound()
	case errors.Is(err, checkpoint.ErrBadPage):
		return refuse(a2a.ErrInvalidParams, "the page token is not one that this server gave out")
	case errors.Is(err, checkpoint.ErrUnavailable):
		return refuse(ErrUnavailable, "the store is unavailable; try again shortly (reference %s)", e.report("a request could not reach the store", err))
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return refuse(a2a.ErrServerError, "the request ended before its reply; a task that it started goes on")
	default:
		return refuse(a2a.ErrInternalError, "internal error (reference %s)", e.report("a request failed", err))
	}
}

// report logs a fault under a new reference, which it returns.
func (e *Engine) report(what string, err error, attrs ...any) string {
	reference := rand.Text()[:10]
	e.config.Logger.Error(what, append(attrs, "reference", reference, "error", err)...)
	return reference
}
