package stored

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/require"
)

func Example() {
	data, _ := Marshal(&schema.Message{Role: schema.User, Extra: map[string]any{"id": int64(1) << 60}})
	fmt.Println(string(data))
	// Output: {"role":"user","content":"","extra":{"id":{"$type":"int64","value":1152921504606846976}}}
}

type adapterMetadata struct{ Queries []string }

func init() { schema.RegisterName[*adapterMetadata]("test_adapter_metadata") }

func roundTrip(t *testing.T, m *schema.Message) *schema.Message {
	t.Helper()
	data, err := Marshal(m)
	require.NoError(t, err)
	var back schema.Message
	require.NoError(t, Unmarshal(data, &back))
	require.Equal(t, back, Copy(m), "a copy must equal what is read back")
	return &back
}

func TestExtraComesBackExactly(t *testing.T) {
	extra := func() map[string]any {
		return map[string]any{
			"signature": []byte{0, 255, 1}, "big": int64(math.MaxInt64), "bigger": uint64(math.MaxUint64),
			"int": 3, "float": 3.0, "inf": math.Inf(1), "text": "<é>", "nil": nil, "number": json.Number("1.10"),
			"when": time.Date(2024, 2, 29, 1, 2, 3, 4, time.UTC), "wait": time.Second,
			"list":    []any{1, []byte("x"), map[string]any{"$type": "int", "value": "not a tag"}},
			"adapter": &adapterMetadata{Queries: []string{"q"}},
		}
	}
	m := &schema.Message{
		Role: schema.Assistant, Extra: extra(), ResponseMeta: &schema.ResponseMeta{},
		ToolCalls: []schema.ToolCall{{Index: new(0), ID: "1", Extra: extra()}},
		AssistantGenMultiContent: []schema.MessageOutputPart{{Extra: extra(), Image: &schema.MessageOutputImage{
			MessagePartCommon: schema.MessagePartCommon{URL: new("u"), Extra: extra()},
		}}},
	}
	require.Equal(t, m, roundTrip(t, m))
}

func TestUnknownTypesComeBackAsTheirJSON(t *testing.T) {
	type order struct{ ID int64 }
	back := roundTrip(t, &schema.Message{Extra: map[string]any{"order": order{math.MaxInt64}}})
	require.Equal(t, json.RawMessage(`{"ID":9223372036854775807}`), back.Extra["order"])
	require.Equal(t, back, roundTrip(t, back))
}

func TestValuesOfAnAdapterThatIsNotLinkedAreKept(t *testing.T) {
	const data = `{"role":"user","content":"","extra":{"k":{"$type":"gob","value":"AQID"}}}`
	var m schema.Message
	require.NoError(t, Unmarshal([]byte(data), &m))
	again, err := Marshal(&m)
	require.NoError(t, err)
	require.JSONEq(t, data, string(again))
}

func TestInvalidTextIsMendedBeforeItIsStored(t *testing.T) {
	require.Equal(t, "a\uFFFD", roundTrip(t, schema.UserMessage("a\xff")).Content)
}

func TestWhatCannotBeStoredIsAnError(t *testing.T) {
	loop := map[string]any{}
	loop["self"] = loop
	for fault, extra := range map[string]map[string]any{"func()": {"f": func() {}}, "contains itself": loop} {
		_, err := Marshal(new(Copy(&schema.Message{Extra: extra})))
		require.ErrorContains(t, err, fault)
	}
}

// fill sets every field that it reaches through v to a value of its own. In
// each message it also sets the fields that are not simple, if wanted by name.
func fill(v reflect.Value, n *int, also string) {
	*n++
	switch v.Kind() {
	case reflect.String:
		v.SetString(fmt.Sprint("é", *n))
	case reflect.Int:
		v.SetInt(int64(-*n))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n, also)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		if v.Type().Elem() == reflect.TypeFor[schema.ToolCall]() {
			fill(v.Index(0), n, also)
		}
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]any{"k": "v"}))
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name == also || !slices.Contains(notSimple, field.Name) {
				fill(value, n, also)
			}
		}
	default:
		panic("Eino's message has gained a field of type " + v.Type().String())
	}
}

var notSimple = []string{"Extra", "MultiContent", "UserInputMultiContent", "AssistantGenMultiContent", "LogProbs"}

// This fails when Eino adds a field that the compact form would lose.
func TestCompactFormHoldsEveryFieldOfASimpleMessage(t *testing.T) {
	for _, field := range notSimple {
		var m schema.Message
		fill(reflect.ValueOf(&m).Elem(), new(0), field)
		require.False(t, Simple(&m), field)
	}
	var m schema.Message
	fill(reflect.ValueOf(&m).Elem(), new(0), "")
	require.True(t, Simple(&m))
	require.Equal(t, &m, roundTrip(t, &m))

	out := Writing(nil)
	out.Message(&m)
	for cut := range len(out.Bytes()) + 1 {
		var back schema.Message
		in := Reading(out.Bytes()[:cut])
		if in.Message(&back); cut < len(out.Bytes()) {
			require.Error(t, in.Err())
		} else {
			require.NoError(t, in.Err())
			require.Equal(t, m, back)
		}
	}
}
