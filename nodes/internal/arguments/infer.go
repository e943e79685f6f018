package arguments

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/eino-contrib/jsonschema"
)

// Infer returns the schema of a struct or map type, reading the same tags as
// Eino's InferTool.
func Infer(t reflect.Type) (schema *jsonschema.Schema, err error) {
	if loop := recursion(t, nil); loop != nil {
		return nil, fmt.Errorf("%v contains itself, so its schema cannot be inferred; write the schema out", loop)
	}
	defer func() { // the reflector panics at a type that JSON has no form for
		if r := recover(); r != nil {
			err = fmt.Errorf("%v has no JSON schema: %v", t, r)
		}
	}()
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true}
	schema = reflector.ReflectFromType(t)
	schema.Version = ""
	if schema.Type != "object" {
		return nil, fmt.Errorf("models pass arguments as an object, so %v must be a field of a struct", t)
	}
	return schema, nil
}

// recursion returns a type that t's JSON form would repeat without end.
func recursion(t reflect.Type, within []reflect.Type) reflect.Type {
	if slices.Contains(within, t) {
		return t
	}
	within = append(within, t)
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return recursion(t.Elem(), within)
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() && !field.Anonymous || field.Tag.Get("json") == "-" {
				continue
			}
			if loop := recursion(field.Type, within); loop != nil {
				return loop
			}
		}
	default:
	}
	return nil
}
