package cards_test

import (
	"context"
	"fmt"
	"log"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/cairn/cairn/a2aserver/internal/cards"
)

func ExampleSite_Complete() {
	site := cards.Site{GRPC: ":50051"}
	at := cards.Place{Base: "https://agents.example", Prefix: "/agents/trip"}
	card, err := site.Complete(context.Background(), a2a.AgentCard{Name: "Trip planner"}, at, false)
	if err != nil {
		log.Fatal(err)
	}
	for _, offer := range card.SupportedInterfaces {
		fmt.Println(offer.ProtocolBinding, offer.ProtocolVersion, offer.URL)
	}
	// Output:
	// JSONRPC 1.0 https://agents.example/agents/trip/
	// HTTP+JSON 1.0 https://agents.example/agents/trip
	// GRPC 1.0 agents.example:50051
	// JSONRPC 0.3 https://agents.example/agents/trip/
}
