package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cairn/cairn/a2aserver/internal/webhook"
	"github.com/cairn/cairn/nodes"
)

// The defaults of Config.
const (
	DefaultLease    = 6 * time.Second
	DefaultRunTime  = time.Hour
	DefaultMaxQueue = 100
	DefaultMaxRuns  = 10_000
	DefaultMaxTries = 5
)

// Config tunes an Engine. A zero field takes its default.
type Config struct {
	Logger  *slog.Logger
	Metrics prometheus.Registerer

	// Lease is how long a silent replica keeps its threads.
	Lease time.Duration
	// RunTime limits a run between two pauses.
	RunTime time.Duration
	// Retention is how long an idle thread is kept. Zero is for ever.
	Retention time.Duration
	// MaxQueue limits the messages that wait in one context.
	MaxQueue int
	// MaxRuns limits the threads that this replica works on at once.
	MaxRuns int
	// MaxTries limits how often one step may be cut off before its task fails.
	MaxTries int

	// WebhookAllow lists the private ranges that webhooks may reach.
	WebhookAllow []netip.Prefix
	// WebhookClient replaces the client that enforces WebhookAllow.
	WebhookClient *http.Client
}

func (c Config) withDefaults() (Config, error) {
	if min(c.Lease, c.RunTime, c.Retention) < 0 || min(c.MaxQueue, c.MaxRuns, c.MaxTries) < 0 {
		return c, errors.New("a time or limit is negative; use zero for its default")
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.Lease = cmp.Or(c.Lease, DefaultLease)
	c.RunTime = cmp.Or(c.RunTime, DefaultRunTime)
	c.MaxQueue = cmp.Or(c.MaxQueue, DefaultMaxQueue)
	c.MaxRuns = cmp.Or(c.MaxRuns, DefaultMaxRuns)
	c.MaxTries = cmp.Or(c.MaxTries, DefaultMaxTries)
	if c.WebhookClient == nil {
		c.WebhookClient = webhook.NewClient(c.WebhookAllow)
	}
	return c, nil
}

// Call is what the server has established about a request.
type Call struct {
	Owner  string
	Caller nodes.Caller
	// Anonymous callers share an owner, so only the IDs that they hold keep
	// them apart: they cannot list, or choose a context's ID.
	Anonymous  bool
	Version    string   // the protocol version: "1.0" or "0.3"
	Extensions []string // those that the request activated
}

type callKey struct{}

// WithCall returns the context for a request to a Handler.
func WithCall(ctx context.Context, call *Call) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}
