package cli_test

import (
	"context"
	"fmt"
	"os"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/cmd/cli"
)

// The body of a program's main function, with an agent that needs the model
// and a flag of its own.
func ExampleBuild() {
	var flags struct {
		Tone string `default:"friendly" help:"How the helper talks."`
	}
	helper := cli.Build(func(_ context.Context, env *cli.Env) (agent a2aserver.Agent[react.State], err error) {
		model, err := env.Model()
		if err != nil {
			return agent, err
		}
		agent.Graph, err = react.New(react.Config{
			Name: "helper", Model: model, Toolsets: env.Tools(), Prompt: "Be " + flags.Tone + ".",
		})
		return agent, err
	})
	cli.Program{Agents: []cli.Agent{helper}, Flags: &flags}.Main()
}

// Run is Main for tests: it takes the arguments, and returns the error.
func ExampleProgram_Run() {
	err := cli.Program{}.Run(context.Background(), []string{"serve", "--webhook-allow", "intranet"}, os.Stdin, os.Stdout, os.Stderr)
	fmt.Println(err)
	// Output: --webhook-allow: "intranet" must be an IP address, or a range such as 10.0.0.0/8
}
