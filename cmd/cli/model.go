package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/cloudwego/eino/components/model"

	"github.com/cairn/cairn/nodes/models"
	"github.com/cairn/cairn/nodes/models/claude"
	"github.com/cairn/cairn/nodes/models/gemini"
	"github.com/cairn/cairn/nodes/models/openai"
)

const offline = "offline"

// providers are in the order in which their keys choose the default.
var providers = []struct {
	name, defaultModel string
	key                func() string
	open               modelOpener
}{
	{"gemini", gemini.DefaultModel, gemini.Key, gemini.New},
	{"openai", openai.DefaultModel, openai.Key, openai.New},
	{"claude", claude.DefaultModel, claude.Key, claude.New},
}

type modelOpener func(context.Context, models.Config) (model.ToolCallingChatModel, error)

// modelChoice is a model that is not opened yet, since an agent may need none.
// The zero value is the lack of one.
type modelChoice struct {
	provider, name string
	opener         modelOpener
}

func chooseModel(flag string, offlineModel model.ToolCallingChatModel) (modelChoice, error) {
	provider, name, _ := strings.Cut(flag, ":")
	for _, p := range providers {
		if strings.EqualFold(provider, p.name) || flag == "" && p.key() != "" {
			return modelChoice{p.name, cmp.Or(name, p.defaultModel), p.open}, nil
		}
	}
	switch {
	case offlineModel != nil && (flag == "" || flag == offline):
		return modelChoice{offline, offline, func(context.Context, models.Config) (model.ToolCallingChatModel, error) {
			return offlineModel, nil
		}}, nil
	case flag == "":
		return modelChoice{}, nil
	case offlineModel != nil:
		return modelChoice{}, fmt.Errorf("--model is %q: want gemini:NAME, openai:NAME, claude:NAME or offline", flag)
	default:
		return modelChoice{}, fmt.Errorf("--model is %q: want gemini:NAME, openai:NAME or claude:NAME", flag)
	}
}

func (c modelChoice) open(ctx context.Context, logger *slog.Logger) (model.ToolCallingChatModel, error) {
	if c.opener == nil {
		return nil, errors.New("an agent needs a model: set GEMINI_API_KEY, OPENAI_API_KEY or ANTHROPIC_API_KEY, " +
			"or OPENAI_BASE_URL and --model openai:NAME for a server of your own")
	}
	opened, err := c.opener(ctx, models.Config{Model: c.name})
	if err == nil {
		logger.Info("model chosen", "provider", c.provider, "model", c.name)
	}
	return opened, err
}
