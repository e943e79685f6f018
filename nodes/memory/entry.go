package memory

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
)

// format is the version of a stored entry.
const format = 1

// entry is a stored document: a header, the model's name, the vector, the JSON.
type entry struct {
	updated time.Time
	model   string
	vector  vector
	json    []byte
}

type header struct {
	Format        uint8
	Updated       int64 // microseconds
	Model, Vector uint32
}

func (e entry) encode() []byte {
	head := header{Format: format, Updated: e.updated.UnixMicro(), Model: uint32(len(e.model)), Vector: uint32(len(e.vector))}
	raw, _ := binary.Append(nil, binary.LittleEndian, head) // fails only for a type with no fixed size
	return append(append(append(raw, e.model...), e.vector...), e.json...)
}

func decodeEntry(raw []byte) (entry, error) {
	if len(raw) > 0 && raw[0] != format {
		return entry{}, fmt.Errorf("it has format %d and this program reads format %d", raw[0], format)
	}
	var head header
	size, err := binary.Decode(raw, binary.LittleEndian, &head)
	if raw = raw[size:]; err != nil || uint64(head.Model)+uint64(head.Vector) > uint64(len(raw)) {
		return entry{}, errors.New("it is cut short")
	}
	model, rest := raw[:head.Model], raw[head.Model:]
	return entry{updated: time.UnixMicro(head.Updated), model: string(model), vector: rest[:head.Vector], json: rest[head.Vector:]}, nil
}

// vector is an embedding scaled to length 1, as little-endian float32s.
type vector []byte

func newVector(numbers []float64) (vector, error) {
	var length float64
	for _, n := range numbers {
		length = math.Hypot(length, n)
	}
	if len(numbers) == 0 || math.IsNaN(length) || math.IsInf(length, 0) {
		return nil, errors.New("the embedder returned a vector that is empty or not finite")
	}
	v := make(vector, 0, 4*len(numbers))
	for _, n := range numbers {
		if length > 0 {
			n /= length
		}
		v = binary.LittleEndian.AppendUint32(v, math.Float32bits(float32(n)))
	}
	return v, nil
}

// cosine compares two vectors of the same size.
func (v vector) cosine(other vector) (sum float64) {
	for i := 0; i+4 <= len(v); i += 4 {
		sum += float64(math.Float32frombits(binary.LittleEndian.Uint32(v[i:])) * math.Float32frombits(binary.LittleEndian.Uint32(other[i:])))
	}
	return min(max(sum, -1), 1)
}
