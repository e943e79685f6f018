// Package chart draws the history of an exchange rate as an SVG image.
package chart

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/cairn/cairn/agents/currency/rates"
)

// MediaType is the media type of what [SVG] returns.
const MediaType = "image/svg+xml"

// The image's size and the edges of the plot within it.
const (
	width, height            = 720, 360
	left, right, top, bottom = 88, 696, 56, 300
)

// SVG draws a line chart of two or more rates, oldest first. The image holds
// no script or style sheet, and its size does not grow with the period.
func SVG(title string, history []rates.Rate) []byte {
	first, last := history[0], history[len(history)-1]
	ticks := ticksFor(slices.MinFunc(history, byValue).Value, slices.MaxFunc(history, byValue).Value)
	floor, ceiling := ticks[0].InexactFloat64(), ticks[len(ticks)-1].InexactFloat64()
	days := last.Day.DaysSince(first.Day)
	x := func(r rates.Rate) int { return left + (right-left)*r.Day.DaysSince(first.Day)/max(days, 1) }
	y := func(d decimal.Decimal) float64 {
		return bottom - (bottom-top)*(d.InexactFloat64()-floor)/(ceiling-floor)
	}

	var svg bytes.Buffer
	label := func(x int, y float64, anchor, text string) {
		fmt.Fprintf(&svg, `<text x="%d" y="%.1f" text-anchor="%s">%s</text>`, x, y, anchor, html.EscapeString(text))
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" `+
		`role="img" font-family="system-ui, sans-serif" font-size="12" fill="#57606a"><title>%[3]s</title>`+
		`<rect width="%[1]d" height="%[2]d" rx="8" fill="#fff"/>`+
		`<text x="%[4]d" y="32" font-size="16" font-weight="600" fill="#1f2328">%[3]s</text>`,
		width, height, html.EscapeString(title), left)
	for _, tick := range ticks {
		fmt.Fprintf(&svg, `<path d="M%d %.1fH%d" stroke="#e4e7eb"/>`, left, y(tick), right)
		label(left-8, y(tick)+4, "end", tick.StringFixed(max(0, -tick.Exponent())))
	}
	label(left, bottom+20, "start", first.Day.String())
	if middle := days / 2; days >= 10 {
		label(left+(right-left)*middle/days, bottom+20, "middle", first.Day.AddDays(middle).String())
	}
	label(right, bottom+20, "end", last.Day.String())
	label(left, height-14, "start", "Source: "+last.Source)

	svg.WriteString(`<path fill="none" stroke="#0f766e" stroke-width="2" stroke-linejoin="round" stroke-linecap="round" d="`)
	for _, run := range unbroken(history) {
		pen := 'M'
		for _, r := range thin(run, len(history)/(right-left)) {
			fmt.Fprintf(&svg, "%c%d %.1f", pen, x(r), y(r.Value))
			pen = 'L'
		}
	}
	svg.WriteString(`"/></svg>`)
	return svg.Bytes()
}

func byValue(a, b rates.Rate) int { return a.Value.Cmp(b.Value) }

// ticksFor returns evenly spaced round numbers that enclose low and high.
func ticksFor(low, high decimal.Decimal) []decimal.Decimal {
	if low.Equal(high) { // a pegged currency
		low, high = low.Mul(decimal.New(99, -2)), high.Mul(decimal.New(101, -2))
	}
	rough := high.Sub(low).InexactFloat64() / 5
	power := math.Floor(math.Log10(rough))
	var step decimal.Decimal
	for _, round := range [][2]float64{{1, power}, {2, power}, {5, power}, {1, power + 1}} {
		if step = decimal.New(int64(round[0]), int32(round[1])); step.InexactFloat64() >= rough {
			break
		}
	}
	ticks := []decimal.Decimal{step.Mul(decimal.NewFromInt(low.Div(step).IntPart()))}
	for ticks[len(ticks)-1].LessThan(high) {
		ticks = append(ticks, ticks[len(ticks)-1].Add(step))
	}
	return ticks
}

// unbroken splits history where over a month has no rates, so that no line
// claims values for that time.
func unbroken(history []rates.Rate) (runs [][]rates.Rate) {
	start := 0
	for i := 1; i < len(history); i++ {
		if history[i].Day.DaysSince(history[i-1].Day) > 31 {
			runs, start = append(runs, history[start:i]), i
		}
	}
	return append(runs, history[start:])
}

// thin keeps the lowest and highest of the rates that share a pixel, in order.
func thin(run []rates.Rate, perPixel int) []rates.Rate {
	if perPixel < 2 {
		return run
	}
	kept := []rates.Rate{run[0]}
	for group := range slices.Chunk(run, perPixel+1) {
		a, b := slices.MinFunc(group, byValue), slices.MaxFunc(group, byValue)
		if b.Day.Before(a.Day) {
			a, b = b, a
		}
		kept = append(kept, a, b)
	}
	return append(kept, run[len(run)-1])
}
