package replica

import (
	"context"
	"errors"

	"github.com/plughost/plughost/hotreload/internal/deployed"
)

// ErrOvertaken says that another change of a proposal's plugins has come first.
var ErrOvertaken = errors.New("another change came first")

// A Proposal is a change that this host alone makes, to prove it before the fleet is told.
type Proposal struct {
	Changes deployed.Records

	replica *Replica
	base    deployed.Records
	urgent  bool
	over    context.Context
	end     context.CancelFunc
}

// Propose puts the changes of an edit in the place of the agreed records, on this host. It waits for the
// proposals that have any of its plugins, but an urgent one ends those that are not. Withdraw must follow.
func (r *Replica) Propose(ctx context.Context, edit Edit, urgent bool) (*Proposal, error) {
	for {
		p, earlier, err := r.propose(ctx, edit, urgent)
		if earlier == nil {
			return p, err
		}
		select {
		case <-earlier.over.Done():
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (r *Replica) propose(ctx context.Context, edit Edit, urgent bool) (p, earlier *Proposal, err error) {
	if err := r.takeTurn(ctx); err != nil {
		return nil, nil, err
	}
	defer r.endTurn()
	p = &Proposal{replica: r, base: r.agreed, urgent: urgent}
	if p.Changes, err = edit(r.agreed); err != nil {
		return nil, nil, err
	}
	for name := range p.Changes {
		if other := r.proposals[name]; other != nil && (other.urgent && !p.Changes[name].Last.Force || !urgent) {
			return nil, other, nil
		}
	}
	p.over, p.end = context.WithCancel(context.Background())
	for name := range p.Changes {
		if other := r.proposals[name]; other != nil {
			r.drop(other)
		}
		r.proposals[name] = p
	}
	r.claimAll()
	return p, nil, nil
}

// Over returns a context that ends when the proposal has been overtaken, agreed on or withdrawn.
func (p *Proposal) Over() context.Context { return p.over }

// Commit is [Replica.Commit] for an edit that gives the proposal's changes again, with what the proof has added.
func (p *Proposal) Commit(ctx context.Context, edit Edit, files map[string][]byte) (revision int64, err error) {
	return p.replica.Commit(ctx, func(agreed deployed.Records) (deployed.Records, error) {
		if p.over.Err() != nil {
			return nil, ErrOvertaken
		}
		return edit(agreed)
	}, files)
}

// Withdraw has this host follow the fleet again. It does nothing to a proposal that is over.
func (p *Proposal) Withdraw() {
	r := p.replica
	_ = r.takeTurn(context.Background()) // it fails only with its context
	defer r.endTurn()
	if p.over.Err() == nil {
		r.drop(p)
		r.claimAll()
	}
}

func (r *Replica) drop(p *Proposal) {
	for name := range p.Changes {
		delete(r.proposals, name)
	}
	p.end()
}

// dropOvertaken ends the proposals for whose plugins the fleet has agreed on something new, be it that very proposal.
func (r *Replica) dropOvertaken() {
	for name, p := range r.proposals {
		if r.agreed[name].ID() != p.base[name].ID() {
			r.drop(p)
		}
	}
}
