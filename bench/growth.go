package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/bench/lab"
	"github.com/cairn/cairn/bench/load"
	"github.com/cairn/cairn/bench/measure"
)

// The rows in this file compare Cairn with itself, at a large and a small size.

// converse adds turns to a conversation, one after another.
func (b *bench) converse(server *lab.Server, conversation string, turns int) (load.Result, error) {
	plan := b.plan(server)
	plan.Clients, plan.Turns, plan.Message.Context = 1, turns, conversation
	return plan.Run(b.Context())
}

func longThread(b *bench) measure.Comparison {
	warm := measure.Metric{Name: "median of the 10 turns around it", Unit: measure.Seconds}
	cold := measure.Metric{Name: "the next turn, after a restart", Unit: measure.Seconds}
	windowed := oneTool
	windowed.Window = 200 // about five turns
	side := func(turn int) measure.Side {
		server := b.Cairn(b.store, windowed)
		return measure.Side{Name: fmt.Sprint("turn ", turn), Sample: func() (string, measure.Figures, error) {
			// Both sides' processes have served as many turns when they are timed.
			conversation := b.Name()
			_, err := b.converse(server, b.Name(), b.scaled(1000)+20-turn)
			_, failure := b.converse(server, conversation, turn-5)
			if err := errors.Join(err, failure); err != nil {
				return "", nil, err
			}
			around, err := b.converse(server, conversation, 10)
			if err != nil {
				return "", nil, err
			}
			figures := measure.Figures{warm: load.Quantile(around.Latencies, .5).Seconds()}
			if b.store == "memory" {
				return oneTool.Answer(0), figures, nil
			}
			if err := errors.Join(server.Restart(), b.fill(b.plan(server), clients)); err != nil {
				return "", nil, err
			}
			next, err := b.converse(server, conversation, 1)
			if err == nil {
				figures[cold] = next.Latencies[0].Seconds()
			}
			return oneTool.Answer(0), figures, err
		}}
	}
	return measure.Comparison{
		Sides: []measure.Side{side(max(11, b.scaled(1000))), side(10)}, Metrics: []measure.Metric{warm, cold},
		Targets: []measure.Target{{Metric: warm, Against: "turn 10", Times: .5}}, Want: oneTool.Answer(0),
	}
}

func page(b *bench) measure.Comparison {
	const size = 50
	first := measure.Metric{Name: "first page", Unit: measure.Seconds}
	next := measure.Metric{Name: "second page", Unit: measure.Seconds}
	filtered := measure.Metric{Name: "by status", Unit: measure.Seconds}
	side := func(tasks int) measure.Side {
		server := b.Cairn(b.store, oneTool)
		b.Check(b.fill(b.plan(server), tasks))
		return named(fmt.Sprint(tasks, " tasks"), served(server, func() (string, measure.Figures, error) {
			conn, err := load.Dial(b.Context(), server.Addr)
			if err != nil {
				return "", nil, err
			}
			defer conn.Close()
			figures := measure.Figures{}
			list := func(metric measure.Metric, filter string) (token string, err error) {
				var reply load.Reply
				_, figures[metric], err = measure.Repeat(b.sample, func() (_ int, err error) {
					reply, err = conn.Call("ListTasks", fmt.Sprintf(`{%s"pageSize":%d}`, filter, size))
					return len(reply), err
				})
				var listed struct{ Result a2a.ListTasksResponse }
				if err == nil {
					err = json.Unmarshal(reply, &listed)
				}
				if err == nil && (len(listed.Result.Tasks) != size || listed.Result.TotalSize != tasks) {
					err = fmt.Errorf("want %d of %d tasks, got: %.1000s", size, tasks, reply)
				}
				return listed.Result.NextPageToken, err
			}
			token, err := list(first, "")
			if err == nil {
				_, err = list(next, fmt.Sprintf(`"pageToken":%q,`, token))
			}
			if err == nil {
				_, err = list(filtered, fmt.Sprintf(`"status":%q,`, load.Completed))
			}
			return "", figures, err
		}))
	}
	few := side(max(2*size, b.scaled(1000)))
	c := measure.Comparison{
		Sides: []measure.Side{side(max(3*size, b.scaled(1_000_000))), few}, Metrics: []measure.Metric{first, next, filtered},
	}
	for _, metric := range c.Metrics {
		c.Targets = append(c.Targets, measure.Target{Metric: metric, Against: few.Name, Times: .8})
	}
	return c
}
