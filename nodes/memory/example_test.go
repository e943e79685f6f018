package memory_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/cloudwego/eino/components/embedding"

	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/nodes"
	"github.com/cairn/cairn/nodes/memory"
)

// topics stands in for a real embedder: it counts a few words.
type topics struct{}

func (topics) EmbedStrings(_ context.Context, texts []string, _ ...embedding.Option) ([][]float64, error) {
	vectors := make([][]float64, len(texts))
	for i, text := range texts {
		for _, word := range []string{"eat", "fly", "sleep"} {
			vectors[i] = append(vectors[i], float64(strings.Count(text, word)))
		}
	}
	return vectors, nil
}

func Example() {
	var embedder embedding.Embedder = topics{}
	// The server does this for every run.
	ctx := nodes.WithRun(context.Background(), &nodes.Run{Owner: "ada", Documents: memstore.New()})

	type Fact struct{ Text string }
	facts := memory.New("facts", memory.Config[Fact]{
		Embedder: embedder,
		Text:     func(f Fact) string { return f.Text },
	})

	// In a node or a tool:
	if err := facts.Put(ctx, "diet", Fact{"does not eat meat"}); err != nil {
		log.Fatal(err)
	}
	if err := facts.In("travel").Put(ctx, "seat", Fact{"likes to fly by the window"}); err != nil {
		log.Fatal(err)
	}
	found, err := facts.Search(ctx, "where shall we eat?", 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found[0].Key, found[0].Value.Text)
	// Output: diet does not eat meat
}
