package checkpoint

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// Partitions is how many groups threads hash to. It is part of the stored
// format: each partition is one Redis Cluster slot with indexes of its own.
const Partitions = 16

// Key names a thread. Its parts may hold any text.
type Key struct {
	Owner   string `json:"owner"`
	Agent   string `json:"agent"`
	Context string `json:"context"`
}

// ThreadID is a key's digest. It has a fixed size, so another ID can embed it.
type ThreadID [16]byte

// ID returns the digest under which the thread is stored.
func (k Key) ID() ThreadID {
	buf := make([]byte, 0, 256)
	for _, part := range [...]string{k.Owner, k.Agent, k.Context} {
		buf = append(binary.AppendUvarint(buf, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(buf)
	return ThreadID(sum[:len(ThreadID{})])
}

// Partition returns the thread's partition, below Partitions.
func (id ThreadID) Partition() int { return int(id[0]) % Partitions }

// String returns the ID as 32 hexadecimal digits.
func (id ThreadID) String() string { return hex.EncodeToString(id[:]) }

// ParseThreadID reverses ThreadID.String.
func ParseThreadID(text string) (ThreadID, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(ThreadID{}) {
		return ThreadID{}, fmt.Errorf("%q is not a thread ID: want 32 hexadecimal digits", text)
	}
	return ThreadID(raw), nil
}
