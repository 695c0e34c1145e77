package server

import (
	"cmp"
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

// A SharedApprovalStore is an ApprovalStore that several hosts use at once.
type SharedApprovalStore interface {
	ApprovalStore
	// AddApprovalWithin reports false, and adds nothing, if the caller has an approval of the same
	// Digest, or would have more than maxCount, or more than maxBytes of Args. Check and change are one step.
	AddApprovalWithin(ctx context.Context, approval inspect.Approval, maxCount, maxBytes int) (bool, error)
}

// shareable returns a store, which may be nil, as the queue needs it.
func shareable(store ApprovalStore) SharedApprovalStore {
	if shared, ok := store.(SharedApprovalStore); ok {
		return shared
	}
	return &ownApprovals{ApprovalStore: cmp.Or(store, ApprovalStore(&memoryApprovals{}))}
}

// ownApprovals are one host's, so a mutex makes one step of two.
type ownApprovals struct {
	ApprovalStore
	adding sync.Mutex
}

func (o *ownApprovals) AddApprovalWithin(ctx context.Context, approval inspect.Approval, maxCount, maxBytes int) (bool, error) {
	o.adding.Lock()
	defer o.adding.Unlock()
	own, err := o.Approvals(ctx, approval.Caller)
	if err != nil || indexOfCall(own, approval.Digest) >= 0 || len(own) >= maxCount || sizeOfArgs(own)+len(approval.Args) > maxBytes {
		return false, err
	}
	return true, o.AddApproval(ctx, approval)
}

func indexOfCall(approvals []inspect.Approval, digest string) int {
	return slices.IndexFunc(approvals, func(a inspect.Approval) bool { return a.Digest == digest })
}

func sizeOfArgs(approvals []inspect.Approval) (size int) {
	for _, a := range approvals {
		size += len(a.Args)
	}
	return size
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
