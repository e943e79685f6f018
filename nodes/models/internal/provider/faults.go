package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cairn/cairn/nodes"
	"github.com/cairn/cairn/nodes/models"
)

// maxDetail bounds how much of a provider's words an error carries.
const maxDetail = 1000

var errSilent = errors.New("the provider stayed silent past the time-out")

// fail returns the error of this call, with a reason for clients and a detail
// for the log. Providers quote keys in their errors, so the key is taken out.
func (c *call) fail(reason string, e *models.Error) error {
	e.Model = c.origin
	if key := c.config.APIKey; key != "" {
		e.Detail = strings.ReplaceAll(e.Detail, key, "[key]")
	}
	if len(e.Detail) > maxDetail {
		e.Detail = strings.ToValidUTF8(e.Detail[:maxDetail], "") + "…"
	}
	return nodes.Fail(reason, e)
}

func (c *call) broken(cause error) error {
	return c.fail("The model's reply broke off.", &models.Error{Detail: cause.Error(), Broken: true})
}

func (c *call) unreachable(cause error) error {
	reason := "The model could not be reached."
	if errors.Is(cause, errSilent) {
		reason = "The model did not answer in time."
	}
	return c.fail(reason, &models.Error{Detail: cause.Error()})
}

// explain turns whatever ended a call into the error that the caller gets.
func (c *call) explain(ctx context.Context, err error) error {
	_, explained := errors.AsType[*nodes.Failure](err)
	switch {
	case ctx.Err() != nil:
		if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
			return fmt.Errorf("%w: %w", ctx.Err(), cause)
		}
		return ctx.Err()
	case c.fault != nil:
		return c.fault
	case explained:
		return err
	case c.answered:
		return c.broken(err)
	default:
		return c.fail("The request to the model could not be made.", &models.Error{Detail: err.Error()})
	}
}

// rejection is a provider's answer with a status other than 200.
type rejection struct {
	status int
	header http.Header
	body   string
}

func (r *rejection) Error() string {
	return cmp.Or(gjson.Get(r.body, "error.message").Str, strings.TrimSpace(r.body), http.StatusText(r.status))
}

func (r *rejection) mentions(phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(r.body, phrase) {
			return true
		}
	}
	return false
}

// verdict returns the plain reason, and whether the fault may pass by itself.
func (r *rejection) verdict() (reason string, passing bool) {
	switch {
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden, r.mentions("API_KEY_INVALID"):
		return "The model provider did not accept the server's API key.", false
	case r.status == http.StatusPaymentRequired, r.mentions("insufficient_quota", "credit balance is too low"):
		return "The server's account with the model provider is out of credit.", false
	case r.status == http.StatusNotFound:
		return "The model provider does not know the configured model.", false
	case r.status == http.StatusTooManyRequests:
		return "The model is over its rate limit. Try again later.", true
	case r.status >= http.StatusInternalServerError, r.status == http.StatusRequestTimeout, r.status == http.StatusConflict:
		return "The model is unavailable. Try again later.", true
	case r.status == http.StatusRequestEntityTooLarge,
		r.mentions("context_length_exceeded", "exceed_context_size", "prompt is too long", "exceeds the maximum number of tokens"):
		return "The conversation is too long for the model.", false
	default:
		return "The model provider rejected the request.", false
	}
}

// wait returns how long the provider asked us to wait, or zero.
func (r *rejection) wait() time.Duration {
	after := r.header.Get("Retry-After")
	if date, err := http.ParseTime(after); err == nil {
		return max(0, time.Until(date))
	}
	// OpenAI adds a finer header; Gemini says it in the body.
	for _, text := range []string{r.header.Get("Retry-After-Ms") + "ms", after + "s", gjson.Get(r.body, "error.details.#(retryDelay).retryDelay").Str} {
		if wait, err := time.ParseDuration(text); err == nil {
			return max(0, wait)
		}
	}
	return 0
}
