package agenttest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/nodes"
)

// The script says what the model replies, and the model keeps what it was sent.
func ExampleNewModel() {
	weather := nodes.Func("weather", "Gives the weather.", func(context.Context, struct{}) (string, error) { return "rain", nil })
	model := agenttest.NewModel(agenttest.Call("weather", "{}"), agenttest.Say("Take a coat."))
	app, err := react.New(react.Config{Name: "forecast", Model: model, Tools: []*nodes.Tool{weather}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := app.Run(context.Background(), react.Say("What shall I wear?"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Requests()[1].Last().Content)
	fmt.Println(result.State.Messages.LastText())
	// Output:
	// rain
	// Take a coat.
}
