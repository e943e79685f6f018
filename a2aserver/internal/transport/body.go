package transport

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// body is an HTTP request's JSON.
type body struct {
	raw         []byte
	longNumbers bool     // some number may not survive as a float64
	envelope    envelope // for JSON-RPC
}

// read takes in the request's body, if it has one, and holds it to the limits.
func (b *body) read(r *http.Request, maxBytes, maxDepth int) error {
	if r.ContentLength == 0 {
		return nil
	}
	var buffer bytes.Buffer
	if r.ContentLength <= int64(maxBytes) {
		if _, err := buffer.ReadFrom(io.LimitReader(r.Body, int64(maxBytes)+1)); err != nil {
			return refuse(a2a.ErrInvalidRequest, "the request's body did not arrive whole")
		}
	}
	switch b.raw = buffer.Bytes(); {
	case max(r.ContentLength, int64(len(b.raw))) > int64(maxBytes):
		return refuse(errTooLarge, "the request is larger than %d bytes: send a large file by URL", maxBytes)
	case len(b.raw) == 0:
		return nil
	case !isJSON(r.Header.Get("Content-Type")): // which also keeps other sites' forms out
		return refuse(errNotJSON, "send the header Content-Type: application/json")
	case !utf8.Valid(b.raw):
		return refuse(a2a.ErrParseError, "the request is not UTF-8")
	default:
		return b.scan(maxDepth)
	}
}

func isJSON(contentType string) bool {
	name, _, _ := strings.Cut(contentType, ";")
	name = strings.TrimSpace(name)
	return strings.EqualFold(name, "application/json") || strings.EqualFold(name, "application/a2a+json")
}

// restore decodes again what the SDK gets wrong in a message: it rounds every
// number to a float64, and takes a 0.3 file that is not base64 as it stands.
func (x *exchange) restore(req *a2a.SendMessageRequest) error {
	parts := req.Message.Parts
	hasBytes := func(p *a2a.Part) bool { return p != nil && p.Raw() != nil }
	if !x.body.longNumbers && (!x.legacy || !slices.ContainsFunc(parts, hasBytes)) {
		return nil
	}
	var exact struct {
		Metadata map[string]any
		Message  struct {
			Metadata map[string]any
			Parts    []struct {
				Data     any
				Metadata map[string]any
				File     struct{ Bytes []byte }
			}
		}
	}
	raw := x.body.raw
	if x.binding == a2a.TransportProtocolJSONRPC {
		raw = x.body.envelope.Params
	}
	if err := decodeExact(raw, &exact); err != nil {
		return refuse(a2a.ErrInvalidParams, "the message cannot be read: %v", err)
	}
	req.Metadata, req.Message.Metadata = exact.Metadata, exact.Message.Metadata
	for i, from := range exact.Message.Parts[:min(len(parts), len(exact.Message.Parts))] {
		if parts[i] == nil {
			continue
		}
		if parts[i].Data() != nil {
			parts[i].Content = a2a.Data{Value: from.Data}
		}
		parts[i].Metadata = from.Metadata
		unwrapData(parts[i])
	}
	return nil
}

// decodeExact is json.Unmarshal with every number as a json.Number.
func decodeExact(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return decoder.Decode(into)
}
