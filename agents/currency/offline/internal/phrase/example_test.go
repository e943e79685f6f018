package phrase_test

import (
	"fmt"

	"cloud.google.com/go/civil"

	"github.com/cairn/cairn/agents/currency/offline/internal/phrase"
)

func ExampleRead() {
	r := phrase.Read("£2.5k in yen yesterday, roundabout", civil.Date{Year: 2020, Month: 3, Day: 1})
	fmt.Println(r.Amount.Decimal, r.From, r.To, r.When.First, r.Unknown)
	// Output: 2500 GBP [JPY] 2020-02-29 [roundabout]
}
