package stored

import (
	"encoding/json"
	"fmt"
	"math"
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
