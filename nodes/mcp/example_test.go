package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cairn/cairn/agents/agenttest"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/nodes"
	"github.com/cairn/cairn/nodes/mcp"
)

func Example() {
	ctx := context.Background()
	server := sdk.NewServer(&sdk.Implementation{Name: "orders"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "refund"}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
		return nil, "refunded", nil
	})
	orders := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer orders.Close()
	model := agenttest.NewModel(agenttest.Call("orders__refund", struct{}{}))

	// mcp.Load("mcp.json") gives a Config too.
	servers, err := mcp.Connect(ctx, mcp.Config{
		"orders": {URL: orders.URL, Approval: nodes.Approval{Role: "supervisor"}},
	})
	if err != nil {
		panic(err)
	}
	defer servers.Close()
	app, err := react.New(react.Config{Model: model, Toolsets: []nodes.Toolset{servers}})
	if err != nil {
		panic(err)
	}

	result, err := app.Run(ctx, react.Say("Refund my order."))
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Pauses[0].Kind, "by", result.Pauses[0].Role)
	// Output: approval by supervisor
}
