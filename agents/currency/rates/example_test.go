package rates_test

import (
	"context"
	"fmt"
	"log"

	"cloud.google.com/go/civil"
	"github.com/shopspring/decimal"

	"github.com/cairn/cairn/agents/currency/rates"
)

func ExampleConvert() {
	sunday := civil.Date{Year: 2020, Month: 3, Day: 15}
	c, err := rates.Convert(context.Background(), rates.Bundled{}, decimal.NewFromInt(100), "eur", "usd", sunday)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Converted, c.To, "on", c.Date)
	fmt.Println(c.Note)
	// Output:
	// 111.04 USD on 2020-03-13
	// No rate was published on 2020-03-15, so this is the last one before it.
}
