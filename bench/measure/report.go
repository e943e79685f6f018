package measure

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

// Unit says how a metric is printed.
type Unit string

// The units.
const (
	Seconds Unit = "s"
	Bytes   Unit = "B"
	Rate    Unit = "/s" // the only one of which more is better
	Count   Unit = ""
)

func (u Unit) format(value float64) string {
	if u == Seconds || u == Bytes {
		scaled, prefix := humanize.ComputeSI(value)
		return digits(scaled) + " " + prefix + string(u)
	}
	return digits(value) + string(u)
}

// digits rounds to three significant digits, or to a whole number from 100 up.
func digits(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

// Target is what is wanted of one metric: that the subject is Times as good as
// the side named Against or, without one, that no side with a Profile (no side
// of Cairn's) exceeds AtMost.
type Target struct {
	Metric  Metric
	Against string
	Times   float64
	AtMost  float64
}

// spread is the sorted values of all rounds.
type spread []float64

func (s spread) median() float64 { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }

func (s spread) format(format func(float64) string) string {
	if s[0] == s[len(s)-1] {
		return format(s[0])
	}
	return fmt.Sprintf("%s (%s to %s)", format(s.median()), format(s[0]), format(s[len(s)-1]))
}

// compare returns a side's values and, round by round, how many times as good
// the subject was. It gives no ratio that has a zero or a missing value in it.
func (s Samples) compare(side int, metric Metric) (values, ratios spread) {
	for round, figures := range s[side] {
		value, ok := figures[metric]
		if !ok {
			continue
		}
		values = append(values, value)
		if subject := s[0][round][metric]; side > 0 && subject > 0 && value > 0 {
			if metric.Unit == Rate {
				subject, value = value, subject
			}
			ratios = append(ratios, value/subject)
		}
	}
	slices.Sort(values)
	slices.Sort(ratios)
	return values, ratios
}

// Report prints each metric of each side as its median and range, with the
// ratio to the subject and the verdict on any target.
func (c Comparison) Report(out io.Writer, samples Samples) error {
	times := func(ratio float64) string { return digits(ratio) + "x" }
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, metric := range c.Metrics {
		label := metric.Name
		for i, side := range c.Sides {
			values, ratios := samples.compare(i, metric)
			if len(values) == 0 {
				continue
			}
			ratio, verdict := "", ""
			if len(ratios) > 0 {
				ratio = ratios.format(times)
			}
			for _, target := range c.Targets {
				switch {
				case target.Metric != metric:
				case target.Against == side.Name:
					verdict = judge(times(target.Times), len(ratios) > 0 && ratios.median() >= target.Times)
				case target.Against == "" && side.Profile != nil:
					verdict = judge("at most "+metric.Unit.format(target.AtMost), values.median() <= target.AtMost)
				}
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", label, side.Name, values.format(metric.Unit.format), ratio, verdict)
			label = ""
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

func judge(target string, met bool) string {
	if met {
		return "target " + target + ": met"
	}
	return "target " + target + ": MISSED"
}
