package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/cairn/cairn/bench/lab"
	"github.com/cairn/cairn/bench/measure"
	"github.com/cairn/cairn/bench/subject"
	"github.com/cairn/cairn/internal/adminapi"
)

// operate times what an operator does, on servers that hold one thread each.
func operate(b *bench) (c measure.Comparison) {
	for _, store := range lab.Stores {
		for _, turns := range []int{1, max(2, b.scaled(1000))} {
			server := b.Cairn(store, oneTool)
			_, err := b.converse(server, "operated", turns)
			b.Check(err)
			url := "http://" + server.Addr
			var listed adminapi.Threads
			b.Check(adminapi.Client{URL: url, HTTP: http.DefaultClient}.Get(b.Context(), "threads", nil, &listed))
			if !b.Check(expect(len(listed.Threads), 1, nil)) {
				return c
			}
			thread, answer := listed.Threads[0].ID, oneTool.Answer(0)
			b.calls(&c, fmt.Sprintf("%s, %d turns", store, turns), server.Profile,
				apiCall("list threads", url+"/api/threads", thread),
				apiCall("list tasks", url+"/api/tasks", thread),
				apiCall("state", url+"/api/threads/"+thread, answer),
				apiCall("history", url+"/api/threads/"+thread+"/history", `"checkpoint"`),
				apiCall("export", url+"/api/export", ""),
				b.commandCall("threads list", thread, "threads", "list", "--url", url),
				b.commandCall("threads show", answer, "threads", "show", thread, "--url", url),
				b.commandCall("tasks list", subject.Name, "tasks", "list", "--url", url),
				b.commandCall("graph", "tools", "graph", "--url", url),
			)
		}
	}
	return c
}

func apiCall(name, url, want string) call {
	return call{"API: " + name, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return errors.Join(expect(response.StatusCode, http.StatusOK, err), mentions(string(body), want))
	}}
}

func (b *bench) commandCall(name, want string, args ...string) call {
	return call{"command: " + name, func(context.Context) error {
		out, err := b.command("", args...)
		return errors.Join(err, mentions(out, want))
	}}
}

func mentions(text, want string) error {
	if text == "" || !strings.Contains(text, want) {
		return fmt.Errorf("want a reply with %q in it, got: %.1000s", want, text)
	}
	return nil
}
