package rates

import (
	"archive/zip"
	"bufio"
	"context"
	_ "embed" // for the ECB's archive
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"cloud.google.com/go/civil"
	"github.com/shopspring/decimal"
)

//go:embed eurofxref-hist.zip
var archive string

// Bundled is the ECB's history of reference rates, from 1999 to [Bundled.End].
// It needs no network, and is unpacked on first use.
type Bundled struct{}

// End returns the last day that the data covers, without unpacking the rest.
func (Bundled) End() civil.Date {
	for line := range archiveLines() {
		if !strings.HasPrefix(line, "Date") {
			return row(line).day()
		}
	}
	panic("rates: the bundled archive has no rows")
}

// Rate implements [Source].
func (Bundled) Rate(_ context.Context, from, to string, day civil.Date) (Rate, error) {
	t := loadTable()
	if err := t.check(from, to); err != nil {
		return Rate{}, err
	}
	if day.IsZero() {
		day = t.end()
	}
	if err := t.covers(day, day); err != nil {
		return Rate{}, err
	}
	r := t.rows[t.search(day)]
	if rate, ok := t.cross(r, from, to); ok {
		return rate, nil
	}
	if _, ok := t.perEuro(r, from); !ok {
		return Rate{}, t.explainGap(from, day)
	}
	return Rate{}, t.explainGap(to, day)
}

// History implements [Source].
func (Bundled) History(_ context.Context, from, to string, first, last civil.Date) ([]Rate, error) {
	t := loadTable()
	if err := t.check(from, to); err != nil {
		return nil, err
	}
	if err := t.covers(first, last); err != nil {
		return nil, err
	}
	var history []Rate
	for _, r := range slices.Backward(t.rows[t.search(last):t.search(first.AddDays(-1))]) {
		if rate, ok := t.cross(r, from, to); ok {
			history = append(history, rate)
		}
	}
	return history, nil
}

// Currencies implements [Source].
func (Bundled) Currencies(context.Context) ([]Currency, error) {
	t := loadTable()
	var list []Currency
	for _, code := range slices.Sorted(maps.Keys(ecbNames)) {
		if _, ok := t.perEuro(t.rows[0], code); ok {
			list = append(list, Currency{Code: code, Name: ecbNames[code]})
		}
	}
	return list, nil
}

// archiveLines yields the archive's CSV file line by line. The archive is part
// of the program, so damage to it is a bug and panics.
func archiveLines() iter.Seq[string] {
	return func(yield func(string) bool) {
		file := must(must(zip.NewReader(strings.NewReader(archive), int64(len(archive)))).File[0].Open())
		lines := bufio.NewScanner(file)
		for lines.Scan() && yield(lines.Text()) {
		}
		must(0, lines.Err())
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("rates: the bundled archive is damaged: %v", err))
	}
	return v
}

// A row is one business day: its date, then a rate per euro for each column.
// Rows stay text, because a question reads two cells of some 300,000.
type row string

func (r row) cell(column int) string {
	rest := string(r)
	for range column {
		_, rest, _ = strings.Cut(rest, ",")
	}
	cell, _, _ := strings.Cut(rest, ",")
	return cell
}

func (r row) day() civil.Date { return must(civil.ParseDate(r.cell(0))) }

type table struct {
	columns map[string]int
	rows    []row // newest first
}

var loadTable = sync.OnceValue(func() *table {
	t := &table{columns: map[string]int{}}
	for line := range archiveLines() {
		t.rows = append(t.rows, row(line))
	}
	for i, code := range strings.Split(string(t.rows[0]), ",") {
		t.columns[code] = i
	}
	t.rows = t.rows[1:]
	return t
})

func (t *table) start() civil.Date { return t.rows[len(t.rows)-1].day() }
func (t *table) end() civil.Date   { return t.rows[0].day() }

// search returns the index of the newest row that is not after day.
func (t *table) search(day civil.Date) int {
	return sort.Search(len(t.rows), func(i int) bool { return !t.rows[i].day().After(day) })
}

func (t *table) check(codes ...string) error {
	for _, code := range codes {
		if code != "EUR" && t.columns[code] == 0 {
			return refuse("the bundled ECB rates do not include %s", code)
		}
	}
	return nil
}

// covers refuses a period that lies wholly outside the data.
func (t *table) covers(first, last civil.Date) error {
	if last.Before(t.start()) {
		return refuse("the bundled ECB rates start on %s, after %s", t.start(), last)
	}
	if first.After(t.end()) {
		return refuse("the bundled ECB rates end on %s, before %s; leave out the date for the latest", t.end(), first)
	}
	return nil
}

func (t *table) perEuro(r row, code string) (decimal.Decimal, bool) {
	if code == "EUR" {
		return decimal.NewFromInt(1), true
	}
	value, err := decimal.NewFromString(r.cell(t.columns[code])) // "N/A" where there is none
	return value, err == nil
}

func (t *table) cross(r row, from, to string) (Rate, bool) {
	base, hasBase := t.perEuro(r, from)
	quote, hasQuote := t.perEuro(r, to)
	if !hasBase || !hasQuote {
		return Rate{}, false
	}
	source := "European Central Bank reference rates"
	if from != "EUR" {
		source = "derived from European Central Bank reference rates"
	}
	return Rate{Value: ratio(quote, base), Day: r.day(), Source: source}, true
}

// explainGap says when a currency that has no rate on day did have one.
func (t *table) explainGap(code string, day civil.Date) error {
	quoted := func(r row) bool { _, ok := t.perEuro(r, code); return ok }
	at := t.search(day)
	if i := slices.IndexFunc(t.rows[at:], quoted); i >= 0 {
		return refuse("the ECB has no rate for %s on %s; its last one before that is from %s", code, day, t.rows[at+i].day())
	}
	for _, r := range slices.Backward(t.rows[:at]) {
		if quoted(r) {
			return refuse("the ECB has no rate for %s on %s; its first one is from %s", code, day, r.day())
		}
	}
	return refuse("the ECB has no rate for %s", code)
}

// ecbNames names the currencies that the ECB quotes today.
var ecbNames = map[string]string{
	"AUD": "Australian dollar", "BRL": "Brazilian real", "CAD": "Canadian dollar", "CHF": "Swiss franc",
	"CNY": "Chinese yuan", "CZK": "Czech koruna", "DKK": "Danish krone", "EUR": "Euro",
	"GBP": "Pound sterling", "HKD": "Hong Kong dollar", "HUF": "Hungarian forint", "IDR": "Indonesian rupiah",
	"ILS": "Israeli shekel", "INR": "Indian rupee", "ISK": "Icelandic krona", "JPY": "Japanese yen",
	"KRW": "South Korean won", "MXN": "Mexican peso", "MYR": "Malaysian ringgit", "NOK": "Norwegian krone",
	"NZD": "New Zealand dollar", "PHP": "Philippine peso", "PLN": "Polish zloty", "RON": "Romanian leu",
	"SEK": "Swedish krona", "SGD": "Singapore dollar", "THB": "Thai baht", "TRY": "Turkish lira",
	"USD": "US dollar", "ZAR": "South African rand",
}
