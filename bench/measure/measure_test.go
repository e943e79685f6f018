package measure_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/bench/measure"
)

var (
	took = measure.Metric{Name: "time", Unit: measure.Seconds}
	rate = measure.Metric{Name: "turns", Unit: measure.Rate}
)

// side takes the given times, one a sample.
func side(name, result string, times ...float64) measure.Side {
	return measure.Side{Name: name, Sample: func() (string, measure.Figures, error) {
		seconds := times[0]
		times = times[1:]
		return result, measure.Figures{took: seconds, rate: 1 / seconds}, nil
	}}
}

func Example() {
	c := measure.Comparison{
		Sides:   []measure.Side{side("ours", "42", 9, .001, .002, .004), side("peer", "42", 9, .004, .004, .004)},
		Metrics: []measure.Metric{took, rate},
		Targets: []measure.Target{{Metric: took, Against: "peer", Times: 2}, {Metric: rate, Against: "peer", Times: 3}},
		Want:    "42",
	}
	samples, err := c.Run(3, "")
	if err != nil {
		panic(err)
	}
	if err := c.Report(os.Stdout, samples); err != nil {
		panic(err)
	}
	// Output:
	//   time    ours   2 ms (1 ms to 4 ms)
	//           peer   4 ms                      2x (1x to 4x)   target 2x: met
	//   turns   ours   500/s (250/s to 1000/s)
	//           peer   250/s                     2x (1x to 4x)   target 3x: MISSED
}

func TestAWrongResultFailsTheRun(t *testing.T) {
	c := measure.Comparison{Sides: []measure.Side{side("ours", "42", 1), side("peer", "41", 1)}, Want: "42"}
	_, err := c.Run(1, "")
	require.EqualError(t, err, `peer: the result is "41", not "42"`)
}
