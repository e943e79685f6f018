package rates

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"cloud.google.com/go/civil"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// standIn answers from the bundled data by the rules of Frankfurter's source
// (lib/versions/v2/rate_query.rb and lib/roundable.rb): it refuses unknown
// parameters, dates and currencies, rounds by size, and opens a period that
// starts on a holiday with the rate before it.
func standIn() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v2/currencies", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `[{"iso_code":"AED","iso_numeric":"784","name":"United Arab Emirates Dirham","symbol":"د.إ",`+
			`"start_date":"1996-04-11","end_date":"2026-08-21"}]`)
	})
	mux.HandleFunc("GET /v2/rates", func(w http.ResponseWriter, r *http.Request) {
		if problem := invalid(r); problem != "" {
			w.WriteHeader(http.StatusUnprocessableEntity)
			_, _ = fmt.Fprintf(w, `{"status":422,"message":%q}`, problem)
			return
		}
		q := r.URL.Query()
		base, quote := q.Get("base"), q.Get("quotes")
		var found []Rate
		if opening, err := (Bundled{}).Rate(r.Context(), base, quote, day(q.Get("date")+q.Get("from"))); err == nil {
			found = append(found, opening)
		}
		if q.Has("from") {
			rest, _ := Bundled{}.History(r.Context(), base, quote, day(q.Get("from")).AddDays(1), day(q.Get("to")))
			found = append(found, rest...)
		}
		rows := []map[string]any{}
		for _, rate := range found {
			rows = append(rows, map[string]any{"date": rate.Day, "base": base, "quote": quote, "rate": roundBySize(rate.Value)})
		}
		_ = json.NewEncoder(w).Encode(rows)
	})
	return mux
}

func invalid(r *http.Request) string {
	q := r.URL.Query()
	for name := range q {
		switch value := q.Get(name); {
		case slices.Contains([]string{"date", "from", "to"}, name):
			if _, err := civil.ParseDate(value); err != nil {
				return "invalid date"
			}
		case name == "base" || name == "quotes":
			if loadTable().check(value) != nil {
				return "invalid currency: " + value
			}
		default:
			return "unknown parameter: " + name
		}
	}
	if q.Has("date") && (q.Has("from") || q.Has("to")) {
		return "conflicting params"
	}
	return ""
}

func roundBySize(d decimal.Decimal) float64 {
	places := []int32{0, 2, 3, 4, 5, 6}
	i := slices.IndexFunc([]float64{5000, 80, 20, 1, 0.0001, -1}, func(above float64) bool { return d.InexactFloat64() > above })
	return d.Round(places[i]).InexactFloat64()
}

func serve(t *testing.T, handler http.Handler) Source {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	source, err := Open(server.URL + "/v2/")
	require.NoError(t, err)
	return source
}

func TestFrankfurter(t *testing.T) {
	source := serve(t, standIn())

	c, err := convert(t, source, "100 eur usd 2020-03-15")
	require.NoError(t, err)
	assert.Equal(t, Conversion{
		Amount: "100", From: "EUR", To: "USD", Rate: "1.1104", Converted: "111.04", Date: "2020-03-13", Source: "Frankfurter",
		Note: "No rate was published on 2020-03-15, so this is the last one before it.",
	}, c)

	for request, reason := range map[string]string{
		"1 EUR XYZ":            "invalid currency: XYZ",
		"1 EUR USD 1990-01-01": "no rate from EUR to USD on 1990-01-01",
		"1 HRK USD":            "no rate from HRK to USD at present",
	} {
		_, err = convert(t, source, request)
		requireRefusal(t, err, reason)
	}

	trend, history, err := TrendOf(t.Context(), source, "EUR", "USD", Period{First: day("2020-03-15"), Last: day("2020-03-20")})
	require.NoError(t, err)
	assert.Len(t, history, 5)
	assert.Equal(t, "2020-03-16", trend.First.Date)

	list, err := source.Currencies(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []Currency{{"AED", "United Arab Emirates Dirham"}}, list)
}

func TestFrankfurterKeepsThePrecisionOfSmallRates(t *testing.T) {
	source := serve(t, standIn())
	for _, request := range []string{"1000000000 IDR GBP", "1000000000 KRW USD", "1000000000000 TRL GBP 2004-06-01"} {
		got, err := convert(t, source, request)
		require.NoError(t, err)
		want, err := convert(t, Bundled{}, request)
		require.NoError(t, err)
		assert.InEpsilon(t, must(want.Converted.Float64()), must(got.Converted.Float64()), 1e-4, request)
	}
}

func TestFrankfurterRetries(t *testing.T) {
	var calls atomic.Int32
	source := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) < requestTries {
			http.Error(w, "<html>busy</html>", http.StatusBadGateway)
			return
		}
		standIn().ServeHTTP(w, r)
	}))
	c, err := convert(t, source, "1 EUR USD 1999-01-04")
	require.NoError(t, err)
	assert.EqualValues(t, "1.1789", c.Rate)
}

func TestBrokenRepliesAreNeverRates(t *testing.T) {
	for name, body := range map[string]string{
		"cut off":      `[{"date":"2020-01-02","base":"EUR"`,
		"another pair": `[{"date":"2020-01-02","base":"EUR","quote":"GBP","rate":0.8}]`,
		"no rate":      `[{"date":"2020-01-02","base":"BASE","quote":"QUOTE"}]`,
		"not found":    "",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := convert(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body == "" {
					http.NotFound(w, r)
				}
				_, _ = strings.NewReplacer("BASE", r.FormValue("base"), "QUOTE", r.FormValue("quotes")).WriteString(w, body)
			})), "1 EUR USD")
			require.ErrorIs(t, err, ErrUnreachable)
		})
	}
}

func TestCancelIsNotAnOutage(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := serve(t, standIn()).Currencies(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.NotErrorIs(t, err, ErrUnreachable)
}

func TestOpenRefusesWhatIsNoURL(t *testing.T) {
	for _, where := range []string{"", "Bundled", "rates.example", "file:rates.csv"} {
		_, err := Open(where)
		require.ErrorContains(t, err, `"bundled"`, where)
	}
}
