package graph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/graph"
)

// must stands in for error handling in the examples.
func must[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

type Offer struct {
	Airline string
	Price   int
}

type Trip struct {
	City   graph.Value[string] // one writer a step
	Offers graph.List[Offer]   // appends merge in a fixed order
	Spent  graph.Sum[int]
}

// A graph that pauses for a question, fans out, and goes on in the same thread.
func Example() {
	g := graph.New[Trip]("trip")
	plan := g.Node("plan", func(ctx context.Context, s *Trip) error {
		city, err := graph.Ask[string](ctx, "city", "Where to?")
		if err != nil {
			return err
		}
		s.City.Set(city)
		return nil
	})
	quote := graph.Worker(g, "quote", func(_ context.Context, s *Trip, airline string) error {
		s.Offers.Append(Offer{airline, 20 * len(airline+s.City.Get())})
		return nil
	})
	book := g.Node("book", func(_ context.Context, s *Trip) error {
		s.Spent.Add(min(s.Offers.At(0).Price, s.Offers.At(1).Price))
		return nil
	})
	g.Edge(graph.Start, plan)
	graph.Fan(g, plan, quote, func(*Trip) []string { return []string{"Heron", "Kite"} })
	g.Edge(quote, book)
	app := must(g.Compile())

	ctx := context.Background()
	thread := app.Thread(memstore.New(), "context-42")
	result := must(thread.Run(ctx, nil))
	fmt.Println(result.Status, result.Pauses[0].Question)

	result = must(thread.Resume(ctx, graph.Reply("city", "Oslo")))
	fmt.Println(result.Status, result.State.Offers.Get(), result.State.Spent.Get())
	// Output:
	// paused Where to?
	// done [{Heron 180} {Kite 160}] 160
}
