// Package support is a shop's customer service agent. It looks up the caller's
// orders and refunds them; above a limit, a supervisor must approve.
//
// The rules live in the tools and not in the prompt, so no customer can talk
// the model out of them: the customer comes from the run and the amount from
// the shop, and the model supplies neither.
package support

import (
	"context"
	"fmt"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/cloudwego/eino/components/model"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/graph"
	"github.com/cairn/cairn/nodes"
)

const (
	// Role is the role that approves refunds above Limit.
	Role = "supervisor"
	// Limit is the largest refund that needs no approval.
	Limit Cents = 100_00
)

const prompt = `You are the customer service of a shop for outdoor gear. Look up the customer's orders before you speak of them.
Refund an order only when the customer asks for it, and use ask_user if it is unclear which one they mean.
Say that a refund was paid only after the tool has confirmed it.`

// New returns the agent.
func New(llm model.ToolCallingChatModel, shop Shop) (a2aserver.Agent[react.State], error) {
	d := desk{shop}
	app, err := react.New(react.Config{
		Name:   "support",
		Model:  llm,
		Prompt: prompt,
		Tools: []*nodes.Tool{
			nodes.Func("list_orders", "Lists the customer's orders.", d.list, nodes.SafeToRepeat()),
			nodes.Func("refund_order", "Refunds one of the customer's orders in full.", d.refund,
				nodes.ApprovalFor(d.approval),
				nodes.SafeToRepeat(), // because the shop pays once for each idempotency key
			),
		},
	})
	return a2aserver.Agent[react.State]{Graph: app, Card: card}, err
}

type desk struct{ shop Shop }

// customer is the thread's owner: the caller, or the end user whom a delegate named.
func customer(ctx context.Context) string {
	run := nodes.RunFrom(ctx)
	if run.Caller.ID == "public" { // anonymous callers share an owner, so each conversation is a customer
		return run.Owner + ":" + run.ContextID
	}
	return run.Owner
}

func (d desk) list(ctx context.Context, _ struct{}) ([]Order, error) {
	return d.shop.Orders(ctx, customer(ctx))
}

type refundArgs struct {
	OrderID string `json:"order_id"`
	Reason  string `json:"reason" jsonschema:"maxLength=300" jsonschema_description:"The customer's reason, in a few words"`
}

// approval runs before each refund. While the task waits, it is auth-required.
func (d desk) approval(ctx context.Context, in refundArgs) (*nodes.Approval, error) {
	order, err := d.shop.Order(ctx, customer(ctx), in.OrderID)
	if err != nil || order.Refunded || order.Total <= Limit {
		return nil, err
	}
	return &nodes.Approval{
		Role:     Role,
		Within:   72 * time.Hour,
		Question: fmt.Sprintf("A refund of %s for order %s (%s) needs a supervisor's approval.", order.Total, order.ID, order.Item),
	}, nil
}

func (d desk) refund(ctx context.Context, in refundArgs) (string, error) {
	nodes.Progress(ctx, "Refunding order "+in.OrderID+"...")
	// The key stays the same if a crash makes this call run again.
	order, err := d.shop.Refund(ctx, customer(ctx), in.OrderID, graph.Task(ctx).Key)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Paid %s back for order %s.", order.Total, order.ID), nil
}

var card = a2a.AgentCard{
	Name:        "Support agent",
	Description: "Looks up orders in a sample shop and refunds them. Large refunds wait for a supervisor.",
	Skills: []a2a.AgentSkill{{
		ID:          "orders_and_refunds",
		Name:        "Orders and refunds",
		Description: fmt.Sprintf("Shows your orders, and refunds one. Above %s a supervisor must approve.", Limit),
		Tags:        []string{"orders", "refunds"},
		Examples:    []string{"What have I ordered?", "The tent leaks. I want my money back."},
	}},
}
