package arguments

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/eino-contrib/jsonschema"
	orderedmap "github.com/wk8/go-ordered-map/v2"

	"github.com/cairn/cairn/internal/jsontype"
)

// Infer returns the schema of a struct or map type, reading the same tags as
// Eino's InferTool.
func Infer(t reflect.Type) (schema *jsonschema.Schema, err error) {
	if loop := jsontype.Recursion(t); loop != nil {
		return nil, fmt.Errorf("%v contains itself, so its schema cannot be inferred; write the schema out", loop)
	}
	defer func() { // the reflector panics at a type that JSON has no form for
		if r := recover(); r != nil {
			err = fmt.Errorf("%v has no JSON schema: %v", t, r)
		}
	}()
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, Mapper: number}
	schema = reflector.ReflectFromType(t)
	schema.Version = ""
	if schema.Type != "object" {
		return nil, fmt.Errorf("models pass arguments as an object, so %v must be a field of a struct", t)
	}
	return schema, nil
}

// number describes json.Number, which the reflector would take for a string.
func number(t reflect.Type) *jsonschema.Schema {
	if t == reflect.TypeFor[json.Number]() {
		return &jsonschema.Schema{Type: "number"}
	}
	return nil
}

// Parse returns an object's schema in Eino's form, with every keyword kept.
// Decoding straight into that form drops "definitions" and refuses tuples.
func Parse(source []byte) (*jsonschema.Schema, error) {
	var known struct {
		Properties *orderedmap.OrderedMap[string, json.RawMessage] `json:"properties"`
		Required   []string                                        `json:"required"`
	}
	if err := json.Unmarshal(source, &known); err != nil {
		return nil, err
	}
	schema := verbatim(source)
	schema.Type, schema.Required, schema.Properties = "object", known.Required, orderedmap.New[string, *jsonschema.Schema]()
	for _, keyword := range []string{"type", "required", "properties"} {
		delete(schema.Extras, keyword)
	}
	if known.Properties != nil {
		for property := known.Properties.Oldest(); property != nil; property = property.Next() {
			schema.Properties.Set(property.Key, verbatim(property.Value))
		}
	}
	return schema, nil
}

func verbatim(source []byte) *jsonschema.Schema {
	var keywords map[string]json.RawMessage
	_ = json.Unmarshal(source, &keywords) // true and false have none; the validator still applies them
	schema := &jsonschema.Schema{Extras: make(map[string]any, len(keywords))}
	for keyword, value := range keywords {
		schema.Extras[keyword] = value
	}
	return schema
}
