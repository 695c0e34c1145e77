package server

import (
	"context"

	"github.com/plughost/plughost/inspect"
)

// An ApprovalStore keeps the queue of approvals. A change has reached the disk when its
// method returns. To all methods, an approval whose Expires has passed is gone.
type ApprovalStore interface {
	// Approvals returns those of one caller, or of all if caller is empty, oldest first.
	Approvals(ctx context.Context, caller string) ([]inspect.Approval, error)
	AddApproval(ctx context.Context, approval inspect.Approval) error
	// AnswerApproval stores the State, AnsweredBy and Expires of an approval. It
	// reports false, and does not, unless the stored one is pending.
	AnswerApproval(ctx context.Context, answered inspect.Approval) (bool, error)
	// TakeApproval deletes an approval. It reports true to only one of those who try.
	TakeApproval(ctx context.Context, id string) (bool, error)
}
