package provider

import (
	"encoding/json"
	"fmt"

	"github.com/cloudwego/eino/schema"
	"github.com/eino-contrib/jsonschema"
)

// portableTools copies the tools, with schemas that every provider accepts.
func portableTools(tools []*schema.ToolInfo) ([]*schema.ToolInfo, error) {
	out := make([]*schema.ToolInfo, len(tools))
	for i, tool := range tools {
		if portableName(tool.Name) != tool.Name {
			return nil, fmt.Errorf("rename the tool %q: providers take 1 to 64 letters, digits, _ and -", tool.Name)
		}
		parameters, err := portableSchema(tool.ParamsOneOf)
		if err != nil {
			return nil, fmt.Errorf("the schema of the tool %s: %w", tool.Name, err)
		}
		out[i] = &schema.ToolInfo{Name: tool.Name, Desc: tool.Desc, Extra: tool.Extra, ParamsOneOf: schema.NewParamsOneOfByJSONSchema(parameters)}
	}
	return out, nil
}

// portableSchema returns a plain object schema. Its keywords are kept as
// finished JSON in Extras, out of reach of the OpenAI adapter, which sorts a
// schema in place while other calls read it.
func portableSchema(parameters *schema.ParamsOneOf) (*jsonschema.Schema, error) {
	given, err := parameters.ToJSONSchema()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(given)
	if err != nil {
		return nil, err
	}
	keywords := Fields{"properties": json.RawMessage("{}")}
	if encoded[0] == '{' { // rather than null or true
		if err := json.Unmarshal(encoded, &keywords); err != nil {
			return nil, err
		}
	}
	extras := make(map[string]any, len(keywords))
	for keyword, value := range keywords {
		switch keyword {
		case "type", "$schema", "$id":
		case "oneOf", "anyOf", "allOf", "not", "enum":
			// OpenAI and Claude refuse these at the top, so the model reads them as prose.
			extras["description"] = fmt.Sprintf("The arguments must satisfy this schema: %s", encoded)
		default:
			if _, taken := extras[keyword]; !taken {
				extras[keyword] = value
			}
		}
	}
	return &jsonschema.Schema{Type: "object", Extras: extras}, nil
}
