// Package measure runs the sides of a comparison in turn and reports how they
// compare. It knows nothing of what they do.
package measure

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Figures holds one value for each metric that a side has.
type Figures map[Metric]float64

// Metric is something measured. Less of it is better, but for a Rate.
type Metric struct {
	Name string
	Unit Unit
}

// Side is one way of doing a row's work.
type Side struct {
	Name string
	// Sample does the work, and returns what came of it and what it cost.
	Sample func() (result string, figures Figures, err error)
	// Profile starts a CPU profile into a file. Peers have none.
	Profile func(file string) (stop func() error, err error)
}

// Comparison is work done in several ways. The first side is the subject,
// which the others are compared with.
type Comparison struct {
	Sides   []Side
	Metrics []Metric
	Targets []Target
	Want    string // every sample's result
	Rounds  int    // if set, the most rounds, with no warm-up: for slow work
}

// Samples holds each side's figures, round by round.
type Samples [][]Figures

// Run samples every side once a round, after one round to warm up. The side
// that goes first changes each round, so that a drift in the machine's speed
// falls on all. Given a path prefix, it profiles the sides that can be.
func (c Comparison) Run(rounds int, profiles string) (Samples, error) {
	first := -1
	if c.Rounds > 0 {
		first, rounds = 0, min(rounds, c.Rounds)
	}
	samples := make(Samples, len(c.Sides))
	for round := first; round < rounds; round++ {
		for turn := range c.Sides {
			i := (turn + max(round, 0)) % len(c.Sides)
			side, file := c.Sides[i], ""
			if profiles != "" && round >= 0 && side.Profile != nil {
				name := strings.NewReplacer(" ", "-", ",", "", string(filepath.Separator), "-").Replace(side.Name)
				file = fmt.Sprintf("%s.%s.%d.prof", profiles, name, round+1)
			}
			figures, err := c.sample(side, file)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", side.Name, err)
			}
			if round >= 0 {
				samples[i] = append(samples[i], figures)
			}
		}
	}
	return samples, nil
}

func (c Comparison) sample(side Side, profile string) (_ Figures, err error) {
	runtime.GC() // no side pays for another's garbage
	if profile != "" {
		stop, failure := side.Profile(profile)
		if failure != nil {
			return nil, failure
		}
		defer func() {
			if failure := stop(); err == nil {
				err = failure
			}
		}()
	}
	result, figures, err := side.Sample()
	if err == nil && result != c.Want {
		err = fmt.Errorf("the result is %.200q, not %.200q", result, c.Want)
	}
	return figures, err
}

// Repeat calls work for about d, and at least once. It returns the last result
// and the mean seconds a call, and fails if two results differ.
func Repeat[T comparable](d time.Duration, work func() (T, error)) (result T, seconds float64, err error) {
	start, calls := time.Now(), 0
	for calls == 0 || time.Since(start) < d {
		// Batches keep the clock's own cost out of very short work.
		for range 1 + calls/16 {
			next, err := work()
			if err != nil {
				return result, 0, err
			}
			if calls > 0 && next != result {
				return result, 0, fmt.Errorf("the result changed from %.200q to %.200q", fmt.Sprint(result), fmt.Sprint(next))
			}
			result = next
			calls++
		}
	}
	return result, time.Since(start).Seconds() / float64(calls), nil
}
