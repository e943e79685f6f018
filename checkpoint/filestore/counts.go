package filestore

import (
	"bytes"
	"maps"
	"slices"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/internal/local"
	"github.com/cairn/cairn/checkpoint/internal/wire"
)

// bbolt cannot count a range without walking it, so each counted set has a
// radix tree of counters: level n counts the keys whose ranks agree but for
// their lowest n digits. A count then reads at most 2^digitBits counters a level.
const (
	digitBits = 9
	levels    = 6 // enough digits for checkpoint.MaxRank
)

func countKey(set string, level int, digits int64) string {
	return set + string(rune(level)) + local.Number(digits)
}

func (x *tx) Tally(set string, rank int64, change int) {
	if x.tallies == nil {
		x.tallies = map[string]int{}
	}
	for level := range levels {
		x.tallies[countKey(set, level, rank>>(level*digitBits))] += change
	}
}

// flushCounts writes the batch's tallies, most of which have cancelled out.
func (x *tx) flushCounts() {
	maps.DeleteFunc(x.tallies, func(_ string, change int) bool { return change == 0 })
	for _, name := range slices.Sorted(maps.Keys(x.tallies)) {
		key := []byte(name)
		if count := counter(x.counts.Get(key)) + x.tallies[name]; count == 0 {
			x.remove(x.counts, key)
		} else {
			x.put(x.counts, key, wire.Encode(nil, &count, wire.Int))
		}
	}
}

func counter(raw []byte) (count int) {
	if raw != nil {
		local.Must(wire.Decode(raw, &count, wire.Int))
	}
	return count
}

func (x *tx) Count(set string, minRank int64) int {
	if minRank > checkpoint.MaxRank {
		return 0
	}
	total, cursor := 0, x.counts.Cursor()
	// At each level, add the counters from minRank up to where one counter of
	// the next level begins.
	for level, from := 0, minRank; level < levels; level++ {
		next := (from + 1<<digitBits - 1) >> digitBits
		if level == levels-1 {
			next = 1
		}
		end := []byte(countKey(set, level, next<<digitBits))
		for key, raw := cursor.Seek([]byte(countKey(set, level, from))); key != nil && bytes.Compare(key, end) < 0; key, raw = cursor.Next() {
			total += counter(raw)
		}
		from = next
	}
	return total
}
