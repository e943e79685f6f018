package storetest

import (
	"errors"
	"time"

	"github.com/cairn/cairn/checkpoint"
)

func (f *fixture) put(owner, key string, ttl time.Duration) {
	f.t.Helper()
	f.NoError(f.store.PutDocument(f.ctx, owner, key, []byte(owner+"/"+key), ttl))
}

func (f *fixture) documentKeys(owner, prefix, after string, limit int) []string {
	f.t.Helper()
	return each(must(f.store.ListDocuments(f.ctx, owner, prefix, after, limit))(f), func(d checkpoint.Document) string { return d.Key })
}

var documentTests = []test{
	{"DocumentsBelongToTheirOwner", func(f *fixture) {
		for _, key := range []string{"b/2", "b\xff", "b/1", "a", "c", "b"} {
			f.put("a", key, 0)
		}
		f.put("ab", "/1", 0)
		f.put("", "ab/1", 0)
		f.Equal(&checkpoint.Document{Owner: "a", Key: "b/1", Value: []byte("a/b/1")}, must(f.store.GetDocument(f.ctx, "a", "b/1"))(f))
		f.ErrorIs(errOf(f.store.GetDocument(f.ctx, "ab", "a")), checkpoint.ErrNotFound)
		f.Equal([]string{"a", "b", "b/1", "b/2", "b\xff", "c"}, f.documentKeys("a", "", "", 99))
		f.Equal([]string{"b", "b/1"}, f.documentKeys("a", "b", "a", 2))
		f.Equal([]string{"b/1", "b/2", "b\xff"}, f.documentKeys("a", "b", "b", 99))
		f.Equal([]string{"b\xff"}, f.documentKeys("a", "b\xff", "", 99))
		f.Empty(f.documentKeys("a", "b", "c", 99))
		f.Equal([]string{"ab/1"}, f.documentKeys("", "", "", 99))
		for range 2 {
			f.NoError(f.store.DeleteDocument(f.ctx, "a", "b/1"))
		}
		f.Equal([]string{"b/2"}, f.documentKeys("a", "b/", "", 99))
	}},
	{"DocumentsExpire", func(f *fixture) {
		f.put("o", "kept after all", 20*time.Millisecond)
		f.put("o", "kept after all", 0)
		f.put("o", "later", long)
		f.put("o", "brief", 20*time.Millisecond)
		f.until("the document to expire", func() bool { return errors.Is(errOf(f.store.GetDocument(f.ctx, "o", "brief")), checkpoint.ErrNotFound) })
		f.Equal([]string{"kept after all", "later"}, f.documentKeys("o", "", "", 2))
		f.put("o", "new", 0) // may sweep
		f.Equal([]string{"kept after all", "later", "new"}, f.documentKeys("o", "", "", 9))
		f.WithinDuration(time.Now().Add(long), must(f.store.GetDocument(f.ctx, "o", "later"))(f).Expires, 2*time.Minute)
	}},
}
