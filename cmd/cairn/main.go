// Command cairn serves the agents that ship with Cairn, and starts new projects.
// With no flags, keys or network, "cairn serve" runs the currency agent on
// bundled rates and a rule-based model.
package main

import (
	"github.com/cairn/cairn/agents/currency/offline"
	"github.com/cairn/cairn/cmd/cli"
)

func main() { program().Main() }

func program() cli.Program {
	shipped := new(shipped)
	return cli.Program{
		Name: "cairn",
		// The first also answers at the server's root.
		Agents: []cli.Agent{
			cli.Build(shipped.currency),
			cli.Build(shipped.support),
			cli.Build(shipped.assistant),
			cli.Build(shipped.supervisor),
		},
		Flags:    shipped,
		Commands: new(commands),
		Offline:  offline.Model{},
	}
}
