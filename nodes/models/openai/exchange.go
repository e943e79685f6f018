package openai

import (
	"strings"
	"sync"

	"github.com/cloudwego/eino/schema"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/cairn/cairn/nodes/models/internal/provider"
)

// reasoningKey is where a reply's Extra names the field that its reasoning came
// in. Servers disagree on the name, and some refuse the other one.
const reasoningKey = "openai_reasoning_field"

// A demand is something that some models insist on and others refuse, so it is
// met only once a model has made it. Its value is how the objection words it.
type demand string

const (
	noReasoningWithTools demand = "set reasoning_effort to 'none'" // OpenAI's, from GPT-5.6
	completionTokens     demand = "max_completion_tokens"          // OpenAI's reasoning models
	reasoningOnCalls     demand = "must be passed back"            // DeepSeek's, for calls by other models too
)

type modelDemand struct {
	model  string
	demand demand
}

// exchange sends reasoning and files, and notices refusals, none of which the
// adapter does.
type exchange struct {
	request *provider.Request
	demands *sync.Map       // the set of modelDemand that the server has made
	met     map[demand]bool // by the last Send

	reasoningField string
	refused        bool
}

var allDemands = []demand{noReasoningWithTools, completionTokens, reasoningOnCalls}

func (e *exchange) Amend(objection string) bool {
	for _, d := range allDemands {
		if strings.Contains(objection, string(d)) && !e.met[d] {
			e.demands.Store(modelDemand{e.request.Model, d}, true)
			return true
		}
	}
	return false
}

func (e *exchange) Send(body []byte) ([]byte, error) {
	e.met = map[demand]bool{}
	for _, d := range allDemands {
		_, e.met[d] = e.demands.Load(modelDemand{e.request.Model, d})
	}
	return provider.Edit(body, func(request provider.Fields) error {
		if e.met[noReasoningWithTools] && len(e.request.Tools) > 0 {
			request["reasoning_effort"] = provider.JSON("none")
		}
		if e.met[completionTokens] {
			request.Rename("max_tokens", "max_completion_tokens")
		}
		sources := e.request.Messages
		return request.EditEach("messages", func(message provider.Fields) error {
			if len(sources) == 0 {
				return nil
			}
			source := sources[0]
			sources = sources[1:]
			if field, ok := source.Extra[reasoningKey].(string); ok {
				message[field] = provider.JSON(source.ReasoningContent)
			} else if source.Role == schema.Assistant && e.met[reasoningOnCalls] {
				message["reasoning_content"] = provider.JSON("")
			}
			return message.EditEach("content", mendFile)
		})
	})
}

// mendFile gives a file that went through the adapter as an image its own kind of part.
func mendFile(part provider.Fields) error {
	link := part.Get("image_url", "url").Str
	head, data, _ := strings.Cut(link, ";base64,")
	mediaType, inline := strings.CutPrefix(head, "data:")
	kind, format, _ := strings.Cut(mediaType, "/")
	if !inline || kind == "image" {
		return nil
	}
	delete(part, "image_url")
	if kind == "audio" {
		format = strings.NewReplacer("mpeg", "mp3", "wave", "wav", "x-", "").Replace(format)
		part["type"], part["input_audio"] = provider.JSON("input_audio"), provider.JSON(map[string]string{"data": data, "format": format})
		return nil
	}
	part["type"], part["file"] = provider.JSON("file"), provider.JSON(map[string]string{"filename": "attachment." + format, "file_data": link})
	return nil
}

func (e *exchange) Receive(event []byte) ([]byte, error) {
	path := "choices.0.delta"
	message := gjson.GetBytes(event, path)
	if !message.Exists() {
		path = "choices.0.message"
		message = gjson.GetBytes(event, path)
	}
	if message.Get("refusal").Str != "" {
		e.refused = true
	}
	if message.Get("reasoning_content").Str != "" {
		e.reasoningField = "reasoning_content"
	} else if reasoning := message.Get("reasoning"); reasoning.Type == gjson.String {
		// The adapter would keep this one's JSON quotes.
		if reasoning.Str == "" {
			return sjson.DeleteBytes(event, path+".reasoning")
		}
		e.reasoningField = "reasoning"
		return sjson.SetBytes(event, path+".reasoning_content", reasoning.Str)
	}
	return event, nil
}

func (e *exchange) Finish(reply *schema.Message) {
	if e.reasoningField != "" {
		reply.Extra[reasoningKey] = e.reasoningField
	}
	if e.refused {
		reply.ResponseMeta.FinishReason = "content_filter"
	}
}
