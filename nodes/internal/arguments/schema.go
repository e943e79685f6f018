// Package arguments checks the arguments of a tool call against a JSON Schema.
package arguments

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	full  *jsonschema.Schema
	shape *shape // nil when the schema says more than a shape can
}

// Compile compiles a schema. It loads nothing that the schema refers to: a
// schema may come from another program, which must not make us read files.
func Compile(source []byte) (*Schema, error) {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err != nil {
		return nil, err
	}
	const name = "tool:///arguments"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(name, doc); err != nil {
		return nil, err
	}
	full, err := compiler.Compile(name)
	if err != nil {
		return nil, err
	}
	return &Schema{full: full, shape: shapeOf(doc)}, nil
}

// Check says, in words meant for a model, what is wrong with args.
func (s *Schema) Check(args string) error {
	if s.shape != nil && s.shape.accepts(args) {
		return nil
	}
	return s.explain(args)
}

func (s *Schema) explain(args string) error {
	// jsontext also refuses a repeated name, of which the validator and the
	// tool might each read another value.
	value := jsontext.Value(args)
	if err := value.Format(); err != nil {
		return fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	if err == nil {
		err = s.full.Validate(doc)
	}
	if err == nil {
		return nil
	}
	faults := err.Error()
	if _, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		_, faults, _ = strings.Cut(faults, "\n") // the first line only names the schema
	}
	return fmt.Errorf("the arguments do not fit the tool's schema:\n%s", faults)
}

// lookaround finds what JavaScript's and Python's patterns have and Go's lack.
var lookaround = regexp.MustCompile(`\(\?<?[=!]|\\[1-9u]`)

// compilePattern leaves a pattern that Go cannot express to the tool itself,
// so that one such pattern does not put a whole tool out of reach.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	re, err := regexp.Compile(pattern)
	if err != nil && lookaround.MatchString(pattern) {
		return regexp.MustCompile(""), nil
	}
	return re, err
}
