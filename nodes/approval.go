package nodes

import (
	"context"
	"time"
)

// Approval says whose leave a tool call needs.
type Approval struct {
	// Role is the role that the approver must hold. If it is empty, the
	// thread's owner decides.
	Role string
	// Within is how long the call waits before it counts as refused. Zero is
	// without end.
	Within time.Duration
	// Question is put to the approver. The default names the tool and its
	// arguments.
	Question string
}

// NeedsApproval makes every call of the tool wait for a [Decision].
func NeedsApproval(approval Approval) ToolOption {
	return func(t *Tool) {
		t.approval = func(context.Context, string) (*Approval, error) { return &approval, nil }
	}
}

// ApprovalFor decides from a call's arguments what approval it needs; nil is
// none.
func ApprovalFor[In any](rule func(context.Context, In) *Approval) ToolOption {
	return func(t *Tool) {
		t.approval = func(ctx context.Context, args string) (*Approval, error) {
			in, err := decodeArguments[In](args)
			if err != nil {
				return nil, err
			}
			return rule(ctx, in), nil
		}
	}
}
