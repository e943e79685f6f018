package currency_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cairn/cairn/agents/currency"
	"github.com/cairn/cairn/agents/currency/offline"
	"github.com/cairn/cairn/agents/currency/rates"
	"github.com/cairn/cairn/agents/react"
)

// Hand the agent to cli.Main to serve it. Its graph also runs without a server.
func Example() {
	agent, err := currency.New(offline.Model{}, rates.Bundled{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Graph.Run(context.Background(), react.Say("€50 in yen on 4 January 1999"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Messages.LastText())
	// Output:
	// 50 EUR is 6,687 JPY (1 EUR = 133.73 JPY on 1999-01-04).
	//
	// Source: European Central Bank reference rates.
}
