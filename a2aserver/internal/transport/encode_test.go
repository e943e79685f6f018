package transport

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/stretchr/testify/require"
)

// fill sets every field that the SDK's type has, or at random leaves it out, so
// that a field which a later SDK adds is noticed.
func fill(random *rand.Rand, v reflect.Value, name string) {
	needed := name == "Parts" || name == "Content" || name == "Artifact" || name == "item"
	if !needed && random.IntN(3) == 0 {
		return
	}
	text := []string{"a", "\"\\\n<\u2028é😀", "\xff"}[random.IntN(3)]
	var value any
	switch v.Addr().Interface().(type) {
	case *time.Time:
		value = time.Unix(random.Int64N(4e9), random.Int64N(1e9)).In(time.FixedZone("", 3600))
	case *map[string]any:
		value = map[string]any{text: []any{1.5, nil}}
	case *a2a.PartContent:
		value = []any{a2a.Text(text), a2a.Text(""), a2a.URL(text), a2a.Raw(text), a2a.Data{Value: json.Number("1e3")}, a2a.Data{}}[random.IntN(6)]
	}
	switch {
	case value != nil:
		v.Set(reflect.ValueOf(value))
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(random, v.Elem(), "item")
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1+random.IntN(2), 2))
		for i := range v.Len() {
			fill(random, v.Index(i), "item")
		}
	default:
		for field, member := range v.Fields() {
			fill(random, member, field.Name)
		}
	}
}

func TestEventsAreEncodedAsTheSDKDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		for _, event := range []a2a.Event{new(a2a.Task), new(a2a.Message), new(a2a.TaskStatusUpdateEvent), new(a2a.TaskArtifactUpdateEvent)} {
			fill(random, reflect.ValueOf(event).Elem(), "item")
			want, err := json.Marshal(a2a.StreamResponse{Event: event})
			require.NoError(t, err)
			var e encoder
			e.event(event)
			require.NoError(t, e.err)
			require.JSONEq(t, string(want), string(e.out))
		}
	}
}
