// Package peers builds the Go stacks that Cairn is compared with.
package peers

import (
	"context"
	"errors"
	"strconv"

	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/flow/agent/react"

	"github.com/cairn/cairn/bench/script"
)

// EinoChain compiles a chain in which each node adds one.
func EinoChain(ctx context.Context, nodes int) (compose.Runnable[int, int], error) {
	chain := compose.NewChain[int, int]()
	for range nodes {
		chain.AppendLambda(compose.InvokableLambda(func(_ context.Context, n int) (int, error) { return n + 1, nil }))
	}
	return chain.Compile(ctx)
}

// EinoBranches compiles parallel branches that each give one, and a node that
// adds them up.
func EinoBranches(ctx context.Context, branches int) (compose.Runnable[int, int], error) {
	parallel := compose.NewParallel()
	for i := range branches {
		parallel.AddLambda(strconv.Itoa(i), compose.InvokableLambda(func(context.Context, int) (int, error) { return 1, nil }))
	}
	sum := compose.InvokableLambda(func(_ context.Context, results map[string]any) (total int, _ error) {
		for _, result := range results {
			n, ok := result.(int)
			if !ok {
				return 0, errors.New("a branch gave no number")
			}
			total += n
		}
		return total, nil
	})
	return compose.NewChain[int, int]().AppendParallel(parallel).AppendLambda(sum).Compile(ctx)
}

// EinoReAct builds Eino's ReAct agent on the script.
func EinoReAct(ctx context.Context, s script.Script) (*react.Agent, error) {
	next, err := utils.InferTool(script.ToolName, script.ToolDescription, s.Tool)
	if err != nil {
		return nil, err
	}
	return react.NewAgent(ctx, &react.AgentConfig{
		ToolCallingModel: s,
		ToolsConfig:      compose.ToolsNodeConfig{Tools: []tool.BaseTool{next}},
		MaxStep:          2*s.Rounds + 2,
	})
}
