package filestore

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/internal/local"
	"github.com/cairn/cairn/checkpoint/internal/wire"
)

// bbolt cannot count a range without walking it, so each counted set has a
// radix tree of counters: level n counts the keys whose ranks agree but for
// their lowest n digits. A count then reads at most 2^digitBits counters a level.
const (
	digitBits = 9
	levels    = 6  // enough digits for checkpoint.MaxRank
	few       = 16 // a set is walked instead, until it first has more keys than this
)

func countKey(set string, level int, digits int64) string {
	return set + string(rune(level)) + local.Number(digits)
}

type tally struct {
	rank   int64
	change int
}

func (x *tx) Tally(set string, rank int64, change int) {
	if x.tallies == nil {
		x.tallies = map[string][]tally{}
	}
	x.tallies[set] = append(x.tallies[set], tally{rank, change})
}

func (x *tx) counted(set string) bool {
	key, _ := x.counts.Cursor().Seek([]byte(set))
	return bytes.HasPrefix(key, []byte(set))
}

// walk returns a tally for each of a set's keys from a rank on.
func (x *tx) walk(set string, minRank int64) (found []tally) {
	for key := range x.Ascend(set + local.Number(minRank)) {
		rest, ok := strings.CutPrefix(key, set)
		if !ok {
			break
		}
		found = append(found, tally{local.ParseNumber(rest), 1})
	}
	return found
}

// flushCounts writes the batch's tallies, many of which cancel out.
func (x *tx) flushCounts() {
	changes := map[string]int{}
	for set, tallies := range x.tallies {
		if !x.counted(set) {
			if tallies = x.walk(set, 0); len(tallies) <= few {
				continue
			}
		}
		for _, t := range tallies {
			for level := range levels {
				changes[countKey(set, level, t.rank>>(level*digitBits))] += t.change
			}
		}
	}
	maps.DeleteFunc(changes, func(_ string, change int) bool { return change == 0 })
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		key := []byte(name)
		if count := counter(x.counts.Get(key)) + changes[name]; count == 0 {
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
	if !x.counted(set) {
		return len(x.walk(set, minRank))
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
