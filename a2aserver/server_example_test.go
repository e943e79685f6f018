package a2aserver_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/graph"
)

// A Server is an http.Handler, so it fits into a server of your own.
func ExampleNew() {
	type Shout struct{ Text graph.Value[string] }
	g := graph.New[Shout]("shout")
	g.Edge(graph.Start, g.Node("upper", func(_ context.Context, s *Shout) error {
		s.Text.Set(strings.ToUpper(s.Text.Get()))
		return nil
	}))
	app, err := g.Compile()
	if err != nil {
		log.Fatal(err)
	}
	agent := a2aserver.Agent[Shout]{
		Graph:  app,
		Input:  func(m *a2a.Message, s *Shout) error { s.Text.Set(m.Parts[0].Text()); return nil },
		Output: func(s *Shout) []*a2a.Part { return []*a2a.Part{a2a.NewTextPart(s.Text.Get())} },
	}

	server, err := a2aserver.New(a2aserver.Config{Store: memstore.New()}, agent)
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/", server)
	site := httptest.NewServer(mux)
	defer site.Close()

	fmt.Println(askOnce(site.URL, "hello"))
	err = server.Shutdown(context.Background()) // before that of your http.Server
	fmt.Println(err)
	// Output:
	// HELLO <nil>
	// <nil>
}

func askOnce(url, text string) (string, error) {
	ctx := context.Background()
	card, err := agentcard.DefaultResolver.Resolve(ctx, url)
	if err != nil {
		return "", err
	}
	client, err := a2aclient.NewFromCard(ctx, card)
	if err != nil {
		return "", err
	}
	result, err := client.SendMessage(ctx, &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))})
	if err != nil {
		return "", err
	}
	return result.(*a2a.Task).Artifacts[0].Parts[0].Text(), nil
}
