// Package supervisor is an agent that hands work to the currency agent over
// A2A, so the two may run in different processes, or be written in different
// languages.
//
// The currency agent's progress and questions pass through to the supervisor's
// client. After a crash the supervisor rejoins the task that it had started.
package supervisor

import (
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/cloudwego/eino/components/model"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/agents/react"
	"github.com/cairn/cairn/nodes/remote"
)

const prompt = `You help with travel budgets and prices in other countries. You know no exchange rates yourself.`

// New returns the agent. It does not call the currency agent until it has work
// for it, so either may start first.
func New(llm model.ToolCallingChatModel, currency *remote.Agent) (a2aserver.Agent[react.State], error) {
	app, err := react.Supervisor(react.Config{Name: "supervisor", Model: llm, Prompt: prompt},
		currency.Tool("currency_agent", `Converts money and reports on exchange rates. Give it one short request, such as "100 USD in EUR and JPY".`),
	)
	return a2aserver.Agent[react.State]{Graph: app, Card: card}, err
}

var card = a2a.AgentCard{
	Name:        "Supervisor",
	Description: "Plans travel budgets, and hands the conversions to the currency agent.",
	Skills: []a2a.AgentSkill{{
		ID:          "plan_budget",
		Name:        "Plan a budget",
		Description: "Works out prices and budgets across currencies.",
		Tags:        []string{"travel", "currency", "delegation"},
		Examples:    []string{"Which is cheaper: a hotel for 140 CHF or one for 21,000 yen?"},
	}},
}
