package server

import (
	"context"
	"slices"
	"sync"
	"time"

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

// memoryApprovals is the ApprovalStore of a program that gives none.
type memoryApprovals struct {
	mu  sync.Mutex
	all []inspect.Approval
}

// lock also drops those that have expired.
func (m *memoryApprovals) lock() (unlock func()) {
	m.mu.Lock()
	m.all = slices.DeleteFunc(m.all, func(a inspect.Approval) bool { return !time.Now().Before(a.Expires) })
	return m.mu.Unlock
}

func (m *memoryApprovals) Approvals(_ context.Context, caller string) ([]inspect.Approval, error) {
	defer m.lock()()
	return slices.DeleteFunc(slices.Clone(m.all), func(a inspect.Approval) bool { return caller != "" && a.Caller != caller }), nil
}

func (m *memoryApprovals) AddApproval(_ context.Context, approval inspect.Approval) error {
	defer m.lock()()
	m.all = append(m.all, approval)
	return nil
}

func (m *memoryApprovals) AnswerApproval(_ context.Context, answered inspect.Approval) (bool, error) {
	defer m.lock()()
	at := slices.IndexFunc(m.all, func(a inspect.Approval) bool { return a.ID == answered.ID && a.State == inspect.Pending })
	if at >= 0 {
		m.all[at] = answered
	}
	return at >= 0, nil
}

func (m *memoryApprovals) TakeApproval(_ context.Context, id string) (bool, error) {
	defer m.lock()()
	before := len(m.all)
	m.all = slices.DeleteFunc(m.all, func(a inspect.Approval) bool { return a.ID == id })
	return len(m.all) < before, nil
}
