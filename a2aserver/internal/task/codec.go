package task

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// format is the version of everything that this package stores.
const format = 1

var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Encode returns v as a format byte followed by JSON.
func Encode(v any) ([]byte, error) {
	data, err := json.Marshal(v, lenient)
	return slices.Insert(data, 0, format), err
}

// Decode reverses Encode.
func Decode(data []byte, v any) error {
	if len(data) == 0 || data[0] != format {
		return fmt.Errorf("the stored task data is not of format %d; upgrade Cairn to read it", format)
	}
	return json.Unmarshal(data[1:], v, lenient)
}

// exactDigits is the most digits of an integer that a float64 always keeps.
const exactDigits = 15

// Value decodes JSON as encoding/json does, except that a number which a
// float64 might round stays a json.Number.
func Value(raw stdjson.RawMessage) any {
	if raw == nil {
		return nil
	}
	var value any
	decoder := stdjson.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil // only valid JSON is stored
	}
	return narrow(value)
}

// Object is Value for metadata.
func Object(raw stdjson.RawMessage) map[string]any {
	object, _ := Value(raw).(map[string]any)
	return object
}

func narrow(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = narrow(item)
		}
	case []any:
		for i, item := range v {
			v[i] = narrow(item)
		}
	case stdjson.Number:
		integer := !bytes.ContainsAny([]byte(v), ".eE")
		if f, err := v.Float64(); err == nil && (!integer || len(v) <= exactDigits) {
			return f
		}
	}
	return value
}

// EncodeObject returns metadata as JSON, or nil when there is none.
func EncodeObject(object map[string]any) (stdjson.RawMessage, error) {
	if len(object) == 0 {
		return nil, nil
	}
	return stdjson.Marshal(object)
}
