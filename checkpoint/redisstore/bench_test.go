package redisstore_test

import (
	"bytes"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/internal/redistest"
)

// reportCPU reports the processor time that Redis spends from now on, which
// other load on the machine changes little.
func reportCPU(b *testing.B, server *redistest.Server) (report func()) {
	b.Helper()
	used := func() (seconds float64) {
		info := server.Client.InfoMap(b.Context(), "cpu")
		for _, name := range []string{"used_cpu_user", "used_cpu_sys"} {
			part, err := strconv.ParseFloat(info.Item("CPU", name), 64)
			require.NoError(b, err)
			seconds += part
		}
		return seconds
	}
	before := used()
	return func() {
		b.ReportMetric((used()-before)*1e6/float64(b.N), "redis-µs/op")
	}
}

// BenchmarkAppend alternates runs of 100 appends with runs of 100 bare XADDs.
func BenchmarkAppend(b *testing.B) {
	server, ctx := redistest.Start(b, "appendonly no"), b.Context()
	store, data := open(b, server.URL), bytes.Repeat([]byte("x"), 100)
	lease, err := store.Acquire(ctx, checkpoint.Key{}, time.Hour)
	require.NoError(b, err)
	w := checkpoint.NewWriter(ctx, store, lease, time.Hour)
	defer w.Close()
	commit := &checkpoint.Commit{Records: []checkpoint.Record{{Data: data}}}
	var ours, bare time.Duration
	hundred := func(total *time.Duration, call func() error) {
		began := time.Now()
		for range 100 {
			if err := call(); err != nil {
				b.Fatal(err)
			}
		}
		*total += time.Since(began)
	}
	for b.Loop() {
		hundred(&ours, func() error { _, err := w.Commit(ctx, commit); return err })
		hundred(&bare, func() error {
			return server.Client.XAdd(ctx, &redis.XAddArgs{Stream: "bare", Values: []any{"r", data}}).Err()
		})
	}
	b.ReportMetric(float64(ours.Nanoseconds())/float64(100*b.N), "ns/op")
	b.ReportMetric(float64(ours)/float64(bare), "times-bare")
}

// BenchmarkTurn does what the server does for a new conversation with one tool
// call, from 32 callers on two processors.
func BenchmarkTurn(b *testing.B) {
	server := redistest.Start(b, "appendonly no")
	store, data := open(b, server.URL), bytes.Repeat([]byte("x"), 300)
	var turns atomic.Int64
	turn := func() error {
		n := turns.Add(1)
		key := checkpoint.Key{Owner: "local", Agent: "currency", Context: fmt.Sprintf("%036d", n)}
		task := func(status string) []checkpoint.Cell {
			indexes := []string{"currency/" + status, "local/currency/" + status, "local/currency/" + key.Context + status}
			return []checkpoint.Cell{{Name: "t/0123456789abcdef", Value: data, Rank: time.Now().UnixMicro(), Indexes: indexes}}
		}
		posted, err := store.Post(b.Context(), key, &checkpoint.Post{Data: data, Once: key.Context, Answer: key.Context, Cells: task("submitted"), Acquire: time.Minute})
		commits := []checkpoint.Commit{{Cells: task("working"), Ack: []int64{posted.Number}}, {}, {}, {Cells: task("completed"), Release: true}}
		for i := 0; i < len(commits) && err == nil; i++ {
			commits[i].Records = []checkpoint.Record{{Data: data}, {Data: data[:100]}}
			_, err = store.Append(b.Context(), posted.Lease, checkpoint.Position(2*i), &commits[i])
		}
		return err
	}
	defer reportCPU(b, server)()
	b.SetParallelism(16)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if err := turn(); err != nil {
				b.Error(err)
			}
		}
	})
}
