package transport

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2apb "github.com/a2aproject/a2a-go/v2/a2apb/v1"
	"google.golang.org/protobuf/types/known/structpb"
)

// A data part may hold any JSON value, but A2A 0.3 and the SDK's gRPC
// conversions know only objects. The SDK's convention for 0.3 is to put any
// other value under wrappedValue and set wrappedMark in the part's metadata.
// The same carries such values through the gRPC conversions, off the wire.
const (
	wrappedValue = "value"
	wrappedMark  = "data_part_compat"
)

func unwrapData(part *a2a.Part) {
	if part == nil || part.Metadata[wrappedMark] != true {
		return
	}
	if object, ok := part.Data().(map[string]any); ok {
		part.Content = a2a.Data{Value: object[wrappedValue]}
		delete(part.Metadata, wrappedMark)
	}
}

func wrapProtoData(part *a2apb.Part) {
	data := part.GetData()
	if data == nil || data.GetStructValue() != nil {
		return
	}
	part.Content = &a2apb.Part_Data{Data: structpb.NewStructValue(&structpb.Struct{Fields: map[string]*structpb.Value{wrappedValue: data}})}
	fields := map[string]*structpb.Value{wrappedMark: structpb.NewBoolValue(true)}
	maps.Copy(fields, part.GetMetadata().GetFields())
	part.Metadata = &structpb.Struct{Fields: fields}
}

func unwrapProtoData(part *a2apb.Part) {
	fields := part.GetMetadata().GetFields()
	if !fields[wrappedMark].GetBoolValue() || part.GetData() == nil {
		return
	}
	part.Content = &a2apb.Part_Data{Data: part.GetData().GetStructValue().GetFields()[wrappedValue]}
	if delete(fields, wrappedMark); len(fields) == 0 {
		part.Metadata = nil
	}
}

// portable returns a reply with its data and metadata as the plain maps and
// slices that the SDK's conversions to 0.3 and gRPC expect. It copies what it
// changes, since other readers may share the reply.
func portable[T any](x *exchange, reply T) (T, error) {
	c := converter{proto: x.binding == a2a.TransportProtocolGRPC}
	if !c.proto && !x.legacy {
		return reply, nil
	}
	var out any
	switch v := any(reply).(type) {
	case *a2a.Task:
		out = c.task(v)
	case *a2a.Message:
		out = c.message(v)
	case *a2a.ListTasksResponse:
		list := *v
		list.Tasks = each(v.Tasks, c.task)
		out = &list
	case *a2a.TaskStatusUpdateEvent:
		event := *v
		event.Status.Message, event.Metadata = c.message(v.Status.Message), c.object(v.Metadata)
		out = &event
	case *a2a.TaskArtifactUpdateEvent:
		event := *v
		event.Artifact, event.Metadata = c.artifact(v.Artifact), c.object(v.Metadata)
		out = &event
	default:
		return reply, nil
	}
	if c.failed {
		return reply, unencodable()
	}
	return out.(T), nil
}

type converter struct{ proto, failed bool }

func each[S ~[]T, T any](items S, convert func(T) T) S {
	out := slices.Clone(items)
	for i, item := range out {
		out[i] = convert(item)
	}
	return out
}

func (c *converter) task(t *a2a.Task) *a2a.Task {
	out := *t
	out.Status.Message, out.Metadata = c.message(t.Status.Message), c.object(t.Metadata)
	out.History, out.Artifacts = each(t.History, c.message), each(t.Artifacts, c.artifact)
	return &out
}

func (c *converter) message(m *a2a.Message) *a2a.Message {
	if m == nil {
		return nil
	}
	out := *m
	out.Parts, out.Metadata = each(m.Parts, c.part), c.object(m.Metadata)
	return &out
}

func (c *converter) artifact(a *a2a.Artifact) *a2a.Artifact {
	out := *a
	out.Parts, out.Metadata = each(a.Parts, c.part), c.object(a.Metadata)
	return &out
}

func (c *converter) part(p *a2a.Part) *a2a.Part {
	out := *p
	out.Metadata = c.object(p.Metadata)
	if data, ok := p.Content.(a2a.Data); ok {
		value := c.value(data.Value)
		if _, isObject := value.(map[string]any); !isObject {
			value = map[string]any{wrappedValue: value}
			out.SetMeta(wrappedMark, true)
		}
		out.Content = a2a.Data{Value: value}
	}
	return &out
}

func (c *converter) object(object map[string]any) map[string]any {
	out := maps.Clone(object)
	for key, item := range out {
		out[key] = c.value(item)
	}
	return out
}

func (c *converter) value(value any) any {
	switch v := value.(type) {
	case nil, bool, string, float64:
		return v
	case map[string]any:
		return c.object(v)
	case []any:
		return each(v, c.value)
	case json.Number:
		if c.proto && !fitsDouble(v) {
			return v.String() // as ProtoJSON writes an int64; a double would be another number
		}
		return v
	default:
		var plain any
		raw, err := json.Marshal(v)
		if err != nil || decodeExact(raw, &plain) != nil {
			c.failed = true
		}
		return c.value(plain)
	}
}

// fitsDouble reports whether protobuf's one kind of number can stand for n: an
// integer must keep every digit, while a fraction may be rounded.
func fitsDouble(n json.Number) bool {
	const largestExact = 1 << 53
	if strings.ContainsAny(n.String(), ".eE") {
		_, err := n.Float64()
		return err == nil
	}
	i, err := n.Int64()
	return err == nil && -largestExact <= i && i <= largestExact
}
