package offline

import (
	"encoding/json"

	"cloud.google.com/go/civil"
	"github.com/cloudwego/eino/schema"
	"github.com/shopspring/decimal"

	"github.com/cairn/cairn/agents/currency/offline/internal/phrase"
)

// The currency agent's tools.
const (
	toolRate   = "get_exchange_rate"
	toolTrend  = "get_rate_trend"
	toolList   = "list_currencies"
	toolAsk    = "ask_user"
	toolGiveUp = "give_up"
)

// arguments holds the arguments of any of those tools.
type arguments struct {
	From     string      `json:"currency_from,omitempty"`
	To       string      `json:"currency_to,omitempty"`
	Date     civil.Date  `json:"currency_date,omitzero"`
	Amount   json.Number `json:"amount,omitempty"`
	Start    civil.Date  `json:"start_date,omitzero"`
	End      civil.Date  `json:"end_date,omitzero"`
	Days     int         `json:"days,omitempty"`
	Question string      `json:"question,omitempty"`
	Reason   string      `json:"reason,omitempty"`
}

// calls returns the lookups that carry out a request, one for each target.
func (q request) calls() []schema.ToolCall {
	if q.list {
		return []schema.ToolCall{call(toolList, arguments{})}
	}
	tool, args := toolRate, arguments{From: q.from, Date: q.when.First}
	if q.trend {
		tool, args = toolTrend, arguments{From: q.from, Start: q.when.First, End: q.when.Last, Days: q.when.Days}
	} else if q.amount.Valid {
		args.Amount = json.Number(q.amount.Decimal.String())
	}
	var calls []schema.ToolCall
	for _, args.To = range q.to {
		calls = append(calls, call(tool, args))
	}
	return calls
}

// requestOf is the inverse of calls. It reports false if they are no lookups.
func requestOf(calls []schema.ToolCall) (q request, ok bool) {
	for _, c := range calls {
		// Another model may have made the call; what is unreadable stays unset.
		var args arguments
		_ = json.Unmarshal([]byte(c.Function.Arguments), &args)
		switch c.Function.Name {
		case toolRate:
			amount, err := decimal.NewFromString(args.Amount.String())
			q.amount = phrase.Amount{Decimal: amount, Valid: err == nil}
			q.when = phrase.When{First: args.Date, Last: args.Date}
		case toolTrend:
			q.trend, q.when = true, phrase.When{First: args.Start, Last: args.End, Days: args.Days}
		case toolList:
			return request{}, true
		default:
			return request{}, false
		}
		q.from, q.to = args.From, append(q.to, args.To)
	}
	return q, len(calls) > 0
}
