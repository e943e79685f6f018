package chart_test

import (
	"context"
	"encoding/xml"
	"fmt"
	"log"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"cloud.google.com/go/civil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/agents/currency/chart"
	"github.com/cairn/cairn/agents/currency/rates"
)

func Example() {
	_, history, err := rates.TrendOf(context.Background(), rates.Bundled{}, "EUR", "USD", rates.Period{Days: 90})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4s\n", chart.SVG("1 EUR in USD", history))
	// Output: <svg
}

type image struct {
	Title string   `xml:"title"`
	Texts []string `xml:"text"`
	Paths []struct {
		D string `xml:"d,attr"`
	} `xml:"path"`
}

func (i image) line() string { return i.Paths[len(i.Paths)-1].D }

func draw(t *testing.T, title, code string, first, last civil.Date) (parsed image, size int) {
	t.Helper()
	history, err := rates.Bundled{}.History(t.Context(), "EUR", code, first, last)
	require.NoError(t, err)
	svg := chart.SVG(title, history)
	require.NoError(t, xml.Unmarshal(svg, &parsed))
	return parsed, len(svg)
}

func january(year, day int) civil.Date { return civil.Date{Year: year, Month: 1, Day: day} }

func TestPointsSitOnTheScale(t *testing.T) {
	// 1.1789, 1.179, 1.1743, 1.1632 and 1.1659, on a scale of 244 pixels from 1.16 to 1.18.
	got, _ := draw(t, `<script>&"`, "USD", january(1999, 4), january(1999, 8))
	assert.Equal(t, "M88 69.4L240 68.2L392 125.5L544 261.0L696 228.0", got.line())
	assert.Subset(t, got.Texts, []string{"1.160", "1.180", "1999-01-04", "Source: European Central Bank reference rates"})
	assert.Equal(t, `<script>&"`, got.Title)
}

func TestAnyHistoryFitsThePlot(t *testing.T) {
	for code, period := range map[string][2]civil.Date{
		"USD": {january(1999, 1), january(2026, 1)},
		"ISK": {january(1999, 1), january(2026, 1)}, // nine years without rates
		"BGN": {january(2020, 1), january(2021, 1)}, // pegged
		"TRL": {january(1999, 1), january(2005, 1)},
	} {
		got, size := draw(t, code, code, period[0], period[1])
		assert.Less(t, size, 20_000, code)
		assert.Equal(t, code == "ISK", strings.Count(got.line(), "M") == 2, code)
		for _, point := range regexp.MustCompile(`[ML]\d+ ([^ML]+)`).FindAllStringSubmatch(got.line(), -1) {
			y, err := strconv.ParseFloat(point[1], 64)
			require.NoError(t, err)
			require.InDelta(t, 178, y, 122, code)
		}
	}
}
