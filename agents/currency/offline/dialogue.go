package offline

import (
	"fmt"
	"slices"
	"strings"

	"cloud.google.com/go/civil"

	"github.com/cairn/cairn/agents/currency/offline/internal/phrase"
)

// A request is what the user wants, as far as it is known.
type request struct {
	amount phrase.Amount
	from   string
	to     []string
	when   phrase.When
	trend  bool
	list   bool
}

// A move is the model's next step: ask, give up, or else carry out the request.
type move struct {
	question string
	refusal  string
	request  request
}

// A dialogue builds a request from one sentence after another.
type dialogue struct {
	today civil.Date
	done  request // the last one that was carried out; follow-ups build on it

	asking  bool
	draft   request
	doubts  []phrase.Doubt // the first is being asked
	unknown []string       // words whose neglect the user has yet to accept
}

const (
	maxTargets = 10
	example    = `"100 USD in EUR"`
)

func (d *dialogue) hear(text string) move {
	r := phrase.Read(text, d.today)
	switch {
	case r.Empty() && r.Stop, r.Empty() && r.No && !d.confirming():
		d.drop()
		return move{refusal: "Nothing was converted, as you asked."}
	case r.Empty() && d.confirming() && r.No:
		d.drop()
		return move{question: "What would you like to convert? For example: " + example + "."}
	case r.Empty() && d.confirming():
		if r.Yes && r.Unknown == nil {
			d.unknown = nil
		}
	case r.Empty() && d.asking:
		return move{question: notKnown(r.Unknown) + d.next().question}
	case r.Empty() && (r.Greeting || r.Unknown == nil):
		return move{question: `I convert currencies and show trends, as in ` + example + ` or "EUR to JPY over the last year". What would you like to know?`}
	case r.Empty():
		return move{refusal: "I can only help with currency conversions and exchange rates, such as " + example + "."}
	default:
		d.merge(r)
	}
	m := d.next()
	if d.asking = m.question != ""; !d.asking {
		d.drop()
	}
	return m
}

func (d *dialogue) drop() { *d = dialogue{today: d.today, done: d.done} }

// confirming reports whether the open question is "shall I go ahead?".
func (d *dialogue) confirming() bool {
	return d.asking && d.doubts == nil && d.draft.from != "" && d.draft.to != nil && d.unknown != nil
}

// wanted returns the piece that the open question asks for.
func (d *dialogue) wanted() phrase.Slot {
	switch {
	case d.doubts != nil:
		return d.doubts[0].Slot
	case d.draft.from == "":
		return phrase.SlotFrom
	}
	return phrase.SlotTo
}

// merge adds a sentence to the draft, or starts another draft with it.
func (d *dialogue) merge(r phrase.Reading) {
	namesSource := r.From != "" || slices.ContainsFunc(r.Doubts, func(x phrase.Doubt) bool { return x.Slot == phrase.SlotFrom })
	answers := d.asking && d.wanted() != phrase.Whole && !d.draft.list &&
		(!namesSource || (r.To == nil && d.wanted() != phrase.SlotTo))
	switch {
	case answers:
	case r.List, namesSource && !r.FollowUp, d.asking && d.wanted() == phrase.Whole:
		d.drop()
	default:
		d.drop()
		d.draft = d.done
	}
	sourceWanted := d.draft.from == "" && (d.wanted() != phrase.SlotTo || d.doubts == nil)
	if r.To != nil && r.Bare && (sourceWanted || (answers && d.wanted() == phrase.SlotFrom)) {
		if r.From, r.To = r.To[0], r.To[1:]; len(r.To) == 0 {
			r.To = nil
		}
	}
	// An answer that names one of several targets adds to the others.
	if answers && d.doubts != nil && d.wanted() == phrase.SlotTo && r.To != nil {
		r.To = slices.Compact(slices.Concat(d.draft.to, r.To))
	}
	d.apply(r)
}

func (d *dialogue) apply(r phrase.Reading) {
	q := &d.draft
	settle := func(slot phrase.Slot) {
		if i := slices.IndexFunc(d.doubts, func(x phrase.Doubt) bool { return x.Slot == slot }); i >= 0 {
			d.doubts = slices.Delete(d.doubts, i, i+1)
		}
	}
	if r.Reverse && len(q.to) == 1 {
		q.from, q.to = q.to[0], []string{q.from}
	} else if r.Reverse {
		r.Doubts = append(r.Doubts, phrase.Doubt{Question: "Which currency to which? For example: " + example + "."})
	}
	if r.Amount.Valid {
		if q.amount = r.Amount; q.trend && !r.Trend {
			q.trend, q.when = false, phrase.When{}
		}
		settle(phrase.SlotAmount)
	}
	if r.From != "" {
		q.from = r.From
		settle(phrase.SlotFrom)
	}
	if r.To != nil {
		q.to = r.To
		settle(phrase.SlotTo)
	}
	switch {
	case r.HasWhen:
		q.when = r.When
		q.trend = r.When.IsPeriod() && !r.Amount.Valid && (!d.asking || !q.amount.Valid)
		settle(phrase.SlotWhen)
	case r.Trend && q.when.IsPeriod():
		settle(phrase.SlotWhen)
	case r.Trend:
		q.when = phrase.When{}
	}
	q.trend, q.list = q.trend || r.Trend, r.List
	for _, doubt := range r.Doubts {
		if doubt.Slot != phrase.SlotTo {
			settle(doubt.Slot)
		}
		if doubt.Slot == phrase.SlotTo && r.To == nil && !d.asking {
			q.to = nil
		}
	}
	if d.doubts = slices.Concat(r.Doubts, d.doubts); len(d.doubts) == 0 {
		d.doubts = nil
	}
	d.unknown = append(d.unknown, r.Unknown...)
}

// next asks for what is missing or doubtful, or lets the request go ahead.
func (d *dialogue) next() move {
	q := d.draft
	if d.doubts == nil && !q.list {
		d.doubts = q.conflicts()
	}
	switch {
	case d.doubts != nil:
		return move{question: d.doubts[0].Question}
	case q.list:
		return move{request: q}
	case q.from == "":
		return move{question: notKnown(d.unknown) + "Which currency do you want to convert from?"}
	case q.to == nil && q.trend:
		return move{question: notKnown(d.unknown) + fmt.Sprintf("Against which currency do you want to see %s?", q.from)}
	case q.to == nil:
		return move{question: notKnown(d.unknown) + fmt.Sprintf("Which currency do you want to convert %s to?", q.source())}
	case d.unknown != nil:
		return move{question: notKnown(d.unknown) + fmt.Sprintf("Do you want %s? Say yes, or ask again in other words.", q)}
	}
	return move{request: q}
}

// conflicts returns a doubt if the pieces of a request do not go together.
func (q request) conflicts() []phrase.Doubt {
	switch {
	case len(q.to) > maxTargets:
		return []phrase.Doubt{{Question: fmt.Sprintf("I can take %d currencies at a time. Could you ask again with fewer?", maxTargets)}}
	case q.when.IsPeriod() && !q.trend:
		return []phrase.Doubt{{Slot: phrase.SlotWhen, Question: `Rates change daily. Which day do you mean, as YYYY-MM-DD? Or say "trend".`}}
	case q.trend && !q.when.IsPeriod() && q.when != phrase.When{}:
		return []phrase.Doubt{{Slot: phrase.SlotWhen, Question: `A trend needs a period, such as "the last 30 days" or "since 2020". Which do you mean?`}}
	}
	return nil
}

func notKnown(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return fmt.Sprintf("I don't understand %.60q. ", strings.Join(words, " "))
}

func (q request) source() string {
	if !q.amount.Valid {
		return q.from
	}
	return grouped(q.amount.Decimal.String()) + " " + q.from
}

// String says in full what would be done, for the user to confirm.
func (q request) String() string {
	targets := strings.Join(q.to, " and ")
	switch {
	case q.trend && q.when.Days > 0:
		return fmt.Sprintf("the trend of %s in %s over %d days", q.from, targets, q.when.Days)
	case q.trend && q.when.First.IsZero():
		return fmt.Sprintf("the recent trend of %s in %s", q.from, targets)
	case q.trend && q.when.Last.IsZero():
		return fmt.Sprintf("the trend of %s in %s since %s", q.from, targets, q.when.First)
	case q.trend:
		return fmt.Sprintf("the trend of %s in %s from %s to %s", q.from, targets, q.when.First, q.when.Last)
	}
	source, rate := q.source(), "the latest rate"
	if !q.amount.Valid {
		source = "1 " + source
	}
	if !q.when.First.IsZero() {
		rate = "the rate of " + q.when.First.String()
	}
	return fmt.Sprintf("%s in %s at %s", source, targets, rate)
}
