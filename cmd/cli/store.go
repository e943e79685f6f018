package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/cairn/cairn/checkpoint"
	"github.com/cairn/cairn/checkpoint/filestore"
	"github.com/cairn/cairn/checkpoint/memstore"
	"github.com/cairn/cairn/checkpoint/redisstore"
)

// Left alone, the Redis client writes lines of its own form to standard error.
func init() { redis.SetLogger(redisLog{}) }

type redisLog struct{}

func (redisLog) Printf(ctx context.Context, format string, args ...any) {
	slog.Default().WarnContext(ctx, "the Redis client reports", "detail", fmt.Sprintf(format, args...))
}

// openStore opens the store at a URL, which may hold a password and so is
// never quoted.
func openStore(ctx context.Context, url string, logger *slog.Logger) (checkpoint.Store, error) {
	path, isFile := storeFile(url)
	switch scheme, rest, _ := strings.Cut(url, ":"); {
	case scheme == "memory" && rest == "":
		logger.Warn("the store is in memory, so every conversation ends with this process")
		return memstore.New(), nil
	case isFile:
		return filestore.Open(path)
	case scheme == "redis" || scheme == "rediss":
		return redisstore.Open(ctx, url)
	default:
		return nil, errors.New("want file:PATH, memory:, redis://HOST:PORT or rediss://HOST:PORT")
	}
}

// storeFile returns the path in a URL of the file store.
func storeFile(url string) (path string, ok bool) {
	path, ok = strings.CutPrefix(url, "file:")
	return strings.TrimPrefix(path, "//"), ok && path != ""
}
