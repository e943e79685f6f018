// Package jsontype looks at Go types as JSON sees them.
package jsontype

import (
	"reflect"
	"slices"
)

// Recursion returns a type that t's JSON form would repeat without end, or nil.
// Such a type has no schema without references.
func Recursion(t reflect.Type) reflect.Type { return recursion(t, nil) }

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
