package nodes_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/nodes"
)

func TestToolKeepsNumbersAsNumbers(t *testing.T) {
	type sum struct {
		Amount json.Number `json:"amount"`
	}
	echo := nodes.Func("echo", "Returns its arguments.", func(_ context.Context, in sum) (sum, error) { return in, nil })
	for _, args := range []string{`{"amount":143.60}`, `{"amount":12345678901234567890}`} {
		result, err := echo.Call(t.Context(), args)
		require.NoError(t, err)
		require.Equal(t, args, result.Text)
	}
}
