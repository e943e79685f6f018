package offline

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cloudwego/eino/schema"
	"github.com/shopspring/decimal"

	"github.com/cairn/cairn/agents/currency/rates"
)

// report puts the results of lookups into words, or gives up if all failed.
func report(calls []schema.ToolCall, results []*schema.Message) *schema.Message {
	var lines, sources []string
	found := false
	for _, result := range results {
		line, source, ok := describe(calls[0].Function.Name, []byte(result.Content))
		if !ok {
			line = sentence(strings.TrimPrefix(result.Content, "Error: "))
		}
		found = found || ok
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
		if source != "" && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	if !found {
		return giveUp(strings.Join(lines, " "))
	}
	if sources != nil {
		lines = append(lines, "Source: "+strings.Join(sources, "; ")+".")
	}
	return schema.AssistantMessage(strings.Join(lines, "\n\n"), nil)
}

func describe(tool string, result []byte) (line, source string, ok bool) {
	var (
		c    rates.Conversion
		t    rates.Trend
		list struct{ Currencies []rates.Currency }
	)
	switch {
	case tool == toolRate && json.Unmarshal(result, &c) == nil:
		line = fmt.Sprintf("%s %s is %s %s", grouped(c.Amount.String()), c.From, grouped(c.Converted.String()), c.To)
		if c.From == c.To {
			return line + ": they are the same currency.", "", true
		}
		return strings.TrimSpace(fmt.Sprintf("%s (1 %s = %s %s on %s). %s", line, c.From, short(c.Rate), c.To, c.Date, c.Note)), c.Source, true
	case tool == toolTrend && json.Unmarshal(result, &t) == nil:
		change := t.ChangePercent.String()
		if !strings.HasPrefix(change, "-") && change != "0" {
			change = "+" + change
		}
		return strings.TrimSpace(fmt.Sprintf("1 %s went from %s %s on %s to %s on %s (%s%%). Low %s on %s, high %s on %s, average %s. %s",
			t.From, short(t.First.Rate), t.To, t.First.Date, short(t.Last.Rate), t.Last.Date, change,
			short(t.Low.Rate), t.Low.Date, short(t.High.Rate), t.High.Date, short(t.Average), t.Note)), t.Source, true
	case tool == toolList && json.Unmarshal(result, &list) == nil:
		names := make([]string, len(list.Currencies))
		for i, currency := range list.Currencies {
			names[i] = fmt.Sprintf("%s (%s)", currency.Code, currency.Name)
		}
		return fmt.Sprintf("I have rates for %d currencies: %s.", len(list.Currencies), strings.Join(names, ", ")), "", true
	}
	return "", "", false
}

func sentence(text string) string {
	if text = strings.TrimSuffix(text, "."); text == "" {
		return "The lookup failed."
	}
	letters := []rune(text)
	return strings.ToUpper(string(letters[0])) + string(letters[1:]) + "."
}

// short gives a rate to six significant digits.
func short(rate json.Number) string {
	value, err := decimal.NewFromString(rate.String())
	if err != nil {
		return rate.String()
	}
	return grouped(rates.Significant(value, 6).String())
}

// grouped puts commas between the thousands of a decimal, and keeps every digit.
func grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}
