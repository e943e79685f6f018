package graph_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/graph"
)

// Map-reduce: a worker runs once for each page, and a node then sees all results.
func Example_mapReduce() {
	type Book struct {
		Pages   graph.List[string]
		Words   graph.List[int]
		Summary graph.Value[string]
	}
	g := graph.New[Book]("book")
	count := graph.Worker(g, "count", func(_ context.Context, s *Book, page string) error {
		s.Words.Append(len(strings.Fields(page)))
		return nil
	})
	sum := g.Node("sum", func(_ context.Context, s *Book) error {
		s.Summary.Set(fmt.Sprint("words on each page: ", s.Words.Get()))
		return nil
	})
	graph.Fan(g, graph.Start, count, func(s *Book) []string { return s.Pages.Get() })
	g.Edge(count, sum)
	app := must(g.Compile(graph.MaxParallel(8)))

	result := must(app.Run(context.Background(), func(s *Book) {
		s.Pages.Append("a heap of stones", "marks", "the way")
	}))
	fmt.Println(result.State.Summary.Get())
	// Output: words on each page: [4 1 2]
}

// Plan and execute: one node plans, one works the plan off, and a task that
// fails jumps back for a new plan.
func Example_planAndExecute() {
	type Job struct {
		Plan graph.List[string]
		Done graph.List[string]
		Snag graph.Value[string]
	}
	g := graph.New[Job]("job")
	plan := g.Node("plan", func(_ context.Context, s *Job) error {
		if s.Snag.Get() == "" {
			s.Plan.Overwrite([]string{"pack", "take the ferry", "check in"})
		} else {
			s.Plan.Overwrite([]string{"take the train", "check in"})
		}
		return nil
	})
	execute := g.Node("execute", func(_ context.Context, s *Job) error {
		steps := s.Plan.Get()
		if steps[0] == "take the ferry" {
			return fmt.Errorf("could not %s", steps[0])
		}
		s.Done.Append(steps[0])
		s.Plan.Overwrite(steps[1:])
		return nil
	}, graph.OnError(func(ctx context.Context, s *Job, err error) error {
		s.Snag.Set(err.Error())
		return graph.Goto(ctx, plan)
	}))
	g.Chain(graph.Start, plan, execute)
	g.Jumps(execute, plan)
	g.Route(execute, func(s *Job) graph.Node {
		if s.Plan.Len() > 0 {
			return execute
		}
		return graph.End
	}, execute, graph.End)

	s := must(must(g.Compile()).Run(context.Background(), nil)).State
	fmt.Printf("%s: %q\n", s.Snag.Get(), s.Done.Get())
	// Output: could not take the ferry: ["pack" "take the train" "check in"]
}

// Reflection: a critic sends the draft back until it has nothing to say.
func Example_reflection() {
	type Essay struct {
		Draft    graph.Value[string]
		Critique graph.Value[string]
	}
	g := graph.New[Essay]("essay")
	revise := g.Node("revise", func(_ context.Context, s *Essay) error {
		s.Draft.Set(strings.Replace(s.Draft.Get(), s.Critique.Get(), "", 1))
		return nil
	})
	criticise := g.Node("criticise", func(_ context.Context, s *Essay) error {
		s.Critique.Set("")
		for _, filler := range []string{"very ", "really "} {
			if strings.Contains(s.Draft.Get(), filler) {
				s.Critique.Set(filler)
			}
		}
		return nil
	})
	g.Edge(graph.Start, criticise)
	g.Edge(revise, criticise)
	g.Route(criticise, func(s *Essay) graph.Node {
		if s.Critique.Get() == "" {
			return graph.End
		}
		return revise
	}, revise, graph.End)
	app := must(g.Compile(graph.StepLimit(10)))

	ctx := context.Background()
	input := func(s *Essay) { s.Draft.Set("Stones really last very long.") }
	for event, err := range app.Stream(ctx, input) {
		if err != nil {
			fmt.Println("failed:", err)
		} else if event.Kind == graph.EventUpdate && event.Node == "revise" {
			fmt.Println(event.State.Draft.Get())
		}
	}
	// Output:
	// Stones last very long.
	// Stones last long.
}

type Mail struct {
	Draft graph.Value[string]
	Sent  graph.List[string]
}

// mailer stops before it sends.
func mailer() *graph.App[Mail] {
	g := graph.New[Mail]("mail")
	write := g.Node("write", func(_ context.Context, s *Mail) error {
		s.Draft.Set("Pay up.")
		return nil
	})
	send := g.Node("send", func(_ context.Context, s *Mail) error {
		s.Sent.Append(s.Draft.Get())
		return nil
	}, graph.BreakBefore())
	g.Chain(graph.Start, write, send)
	return must(g.Compile())
}

// A human edit: the run stops at a breakpoint, someone changes the state, and
// the run goes on.
func ExampleThread_Edit() {
	ctx := context.Background()
	thread := mailer().Thread(memstore.New(), "invoice-7")
	result := must(thread.Run(ctx, nil))
	fmt.Println(result.Status, "before", result.Next, "with", result.State.Draft.Get())

	must(thread.Edit(ctx, graph.Edit[Mail]{As: "write", Write: func(s *Mail) error {
		s.Draft.Set("A gentle reminder.")
		return nil
	}}))
	fmt.Println(must(thread.Resume(ctx)).State.Sent.Get())
	// Output:
	// stopped before [send] with Pay up.
	// [A gentle reminder.]
}

// A fork: go back to a checkpoint and take another way. The old one stays readable.
func ExampleThread_Fork() {
	ctx := context.Background()
	thread := mailer().Thread(memstore.New(), "invoice-7")
	drafted := must(thread.Run(ctx, nil)).Checkpoint
	sent := must(thread.Resume(ctx)).Checkpoint

	must(thread.Fork(ctx, drafted))
	must(thread.Edit(ctx, graph.Edit[Mail]{JSON: []byte(`{"Draft": "Thank you."}`)}))
	fmt.Println("now:", must(thread.Resume(ctx)).State.Sent.Get())
	fmt.Println("then:", must(thread.At(ctx, sent)).State.Sent.Get())
	for _, c := range must(thread.History(ctx, "", 4)).Checkpoints {
		fmt.Println(c.ID, c.Cause, "after", c.Parent)
	}
	// Output:
	// now: [Thank you.]
	// then: [Pay up.]
	// 6 step after 5
	// 5 edit after 4
	// 4 fork after 2
	// 3 step after 2
}

// The node runs twice, once before the answer and once after, and reserves once.
func ExampleEffect() {
	reserve := func(context.Context) (string, error) {
		fmt.Println("reserving")
		return "12A", nil
	}
	type Booking struct{ Seat graph.Value[string] }
	g := graph.New[Booking]("booking")
	book := g.Node("book", func(ctx context.Context, s *Booking) error {
		seat, err := graph.Effect(ctx, "reserve", reserve)
		if err != nil {
			return err
		}
		keep, err := graph.Ask[bool](ctx, "keep", "Keep seat "+seat+"?")
		if keep {
			s.Seat.Set(seat)
		}
		return err
	})
	g.Edge(graph.Start, book)

	ctx := context.Background()
	thread := must(g.Compile()).Thread(memstore.New(), "t")
	fmt.Println(must(thread.Run(ctx, nil)).Pauses[0].Question)
	fmt.Println(must(thread.Resume(ctx, graph.Reply("keep", true))).State.Seat.Get())
	// Output:
	// reserving
	// Keep seat 12A?
	// 12A
}

type Highest struct{}

func (Highest) Reduce(value, update int) int { return max(value, update) }

type Auction struct {
	Bid graph.Reduced[int, Highest]
}

func ExampleReduced() {
	g := graph.New[Auction]("auction")
	bid := graph.Worker(g, "bid", func(_ context.Context, s *Auction, amount int) error {
		s.Bid.Update(amount)
		return nil
	})
	graph.Fan(g, graph.Start, bid, func(*Auction) []int { return []int{3, 9, 4} })
	fmt.Println(must(must(g.Compile()).Run(context.Background(), nil)).State.Bid.Get())
	// Output: 9
}
