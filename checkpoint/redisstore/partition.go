package redisstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/internal/group"
)

// partition runs scripts on the keys of one slot. It has a queue of its own, so
// a Cluster node that hangs holds up only its own partitions.
type partition struct {
	client     redis.UniversalClient
	prefix     string
	keys       []any // a script's count of keys, and the keys
	queue      group.Queue[redis.Cmder]
	subscriber *subscriber
}

func newPartition(life context.Context, s *store, prefix string, cluster bool) *partition {
	p := &partition{client: s.client, prefix: prefix, keys: []any{"1", prefix}}
	if cluster {
		// While a slot moves between nodes its keys are on both, and a script
		// could fail halfway. Naming two keys that never exist makes both
		// nodes answer "try again" until the move is over.
		p.keys = []any{"2", prefix, prefix + "-"}
	}
	p.queue.Run = p.send
	p.subscriber = newSubscriber(life, s, prefix)
	return p
}

// unrepeated is a command that the client must not send again after a broken
// connection, since the server may have run it.
type unrepeated struct{ *redis.Cmd }

func (unrepeated) NoRetry() bool { return true }

func (p *partition) command(ctx context.Context, verb, script any, subject string, packed args, large []any) unrepeated {
	all := append(append(make([]any, 0, 4+len(p.keys)+len(large)), verb, script), p.keys...)
	c := redis.NewCmd(ctx, append(append(all, subject, []byte(packed)), large...)...)
	c.SetFirstKeyPos(3)
	return unrepeated{c}
}

// send makes one round trip. Each command keeps its own error.
func (p *partition) send(commands []redis.Cmder) {
	ctx := context.Background()
	if len(commands) == 1 {
		_ = p.client.Process(ctx, commands[0])
		return
	}
	pipeline := p.client.Pipeline()
	_ = pipeline.BatchProcess(ctx, commands...)
	_, _ = pipeline.Exec(ctx)
}

// run runs a script whose ARGV is a subject, such as a thread's ID, packed
// arguments, and perhaps large values.
func (p *partition) run(ctx context.Context, s *script, subject string, packed args, large ...any) (reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := p.command(ctx, "evalsha", s.digest, subject, packed, large)
	p.queue.Do(c)
	if err := c.Err(); err != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
		c = p.command(ctx, "eval", s.source, subject, packed, large)
		p.queue.Do(c)
	}
	if err := c.Err(); err != nil {
		return nil, p.failure(err)
	}
	return newReply(c.Val())
}

// failure classifies an error, and has a Cluster client look for new masters.
func (p *partition) failure(err error) error {
	err = classify(err)
	if cluster, ok := p.client.(*redis.ClusterClient); ok && errors.Is(err, checkpoint.ErrUnavailable) {
		cluster.ReloadState(context.Background())
	}
	return err
}

// passing are the starts of the server's errors that can clear by themselves.
var passing = []string{
	"OOM ", "LOADING ", "READONLY ", "MASTERDOWN ", "CLUSTERDOWN ", "TRYAGAIN ", "NOREPLICAS ", "MISCONF ",
	"BUSY ", "MOVED ", "ASK ", "REDIRECT ", "ERR max number of clients",
}

// classify marks the errors that are worth another try: all that did not come
// from the server, and its passing ones.
func classify(err error) error {
	if err == nil {
		return nil
	}
	refusal, refused := errors.AsType[redis.Error](err)
	if refused && !slices.ContainsFunc(passing, func(start string) bool { return strings.HasPrefix(refusal.Error(), start) }) {
		return fmt.Errorf("refused by Redis: %w", err)
	}
	return fmt.Errorf("%w: %w", checkpoint.ErrUnavailable, err)
}
