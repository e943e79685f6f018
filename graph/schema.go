package graph

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/cairn/cairn/internal/jsontype"
)

var schemas sync.Map // reflect.Type to json.RawMessage

// schemaFor infers an answer's schema, from the same struct tags as a tool's.
func schemaFor(t reflect.Type) (schema json.RawMessage, err error) {
	if known, ok := schemas.Load(t); ok {
		return known.(json.RawMessage), nil
	}
	defer func() {
		if cause := recover(); cause != nil { // how the reflector refuses a type
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("give the answer's schema with graph.WithSchema, since none can be inferred: %w", err)
		}
	}()
	if loop := jsontype.Recursion(t); loop != nil {
		return nil, fmt.Errorf("%v contains itself", loop)
	}
	inferred := (&jsonschema.Reflector{Anonymous: true, DoNotReference: true, Mapper: ownForm}).ReflectFromType(t)
	inferred.Version = ""
	if schema, err = json.Marshal(inferred); err == nil {
		schemas.Store(t, schema)
	}
	return schema, err
}

// ownForm returns the schema of a type that the reflector would describe too loosely or wrongly.
func ownForm(t reflect.Type) *jsonschema.Schema {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		return nil // the reflector knows it
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return &jsonschema.Schema{}
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &jsonschema.Schema{Type: "string"}
	case t.Kind() >= reflect.Int8 && t.Kind() <= reflect.Int32:
		return integers(-1<<(t.Bits()-1), 1<<(t.Bits()-1)-1)
	case t.Kind() >= reflect.Uint8 && t.Kind() <= reflect.Uint32:
		return integers(0, 1<<t.Bits()-1)
	case t.Kind() == reflect.Uint || t.Kind() == reflect.Uint64:
		return &jsonschema.Schema{Type: "integer", Minimum: "0"}
	default:
		return nil
	}
}

func integers(least, most int64) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Minimum: json.Number(fmt.Sprint(least)), Maximum: json.Number(fmt.Sprint(most))}
}
