package graph_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/graph"
)

func TestWhatAnEffectAsksAndRecordsIsItsOwn(t *testing.T) {
	var paid []string
	r := newRig(t, alone(func(ctx context.Context, s *pad) error {
		for _, bill := range []string{"rent", "yacht"} {
			receipt, err := graph.Effect(ctx, "bill", func(ctx context.Context) (string, error) {
				if ok, err := graph.Ask[bool](ctx, "ok", bill); !ok {
					return "no " + bill, err
				}
				return graph.Effect(ctx, "pay", func(context.Context) (string, error) {
					paid = append(paid, bill)
					return bill, nil
				})
			})
			if err != nil {
				return err
			}
			s.Log.Append(receipt)
		}
		return nil
	}))
	r.run(graph.Paused, nil)
	require.Equal(t, "yacht", r.resume(graph.Paused, graph.Reply("ok", true)).Pauses[0].Question)
	requireLog(t, r.resume(graph.Done, graph.Reply("ok", false)), "rent", "no yacht")
	require.Equal(t, []string{"rent"}, paid)
}

func TestAnEffectsErrorThatWasDealtWithStands(t *testing.T) {
	declined := errors.New("declined")
	var tries, mails int
	r := newRig(t, alone(func(ctx context.Context, s *pad) error {
		for {
			receipt, err := graph.Effect(ctx, "charge", func(context.Context) (string, error) {
				if tries++; tries == 1 {
					return "", fmt.Errorf("the bank: %w", declined)
				}
				return fmt.Sprint("receipt ", tries), nil
			})
			if err == nil {
				s.Log.Append(receipt)
				break
			}
			if !errors.Is(err, declined) {
				return err
			}
		}
		if _, err := graph.Ask[bool](ctx, "mail", "Mail it?"); err != nil {
			return err
		}
		_, err := graph.Effect(ctx, "mail", func(context.Context) (bool, error) {
			if mails++; mails == 1 {
				return false, errBoom
			}
			return true, nil
		})
		return err
	}))
	r.run(graph.Paused, nil)
	r.resume(graph.Failed, graph.Reply("mail", true))
	requireLog(t, r.resume(graph.Done), "receipt 2")
	require.Equal(t, []int{2, 2}, []int{tries, mails})
}
