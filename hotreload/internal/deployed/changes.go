package deployed

import (
	"bytes"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/record"
)

// maxRejected bounds the rejections that are remembered for hosts that were away.
const maxRejected = 32

// Deploy makes v the current version, lifts any pin, and ends any rollout. The record may be nil.
func (r *Record) Deploy(v Version, c Change) *Record {
	if v.Time, v.Proven = c.Time, false; r == nil {
		return &Record{Current: v, Last: c}
	}
	return r.Changed(c, func(next *Record) {
		if v.Digest == r.Current.Digest {
			next.Current.Config, next.Current.Shipped = v.Config, v.Shipped
		} else {
			next.Current, next.Stack = v, record.Push(r.Stack, r.Current, func(v Version) bool { return v.Proven })
		}
		next.Pin, next.Candidate, next.Suspicion, next.Rejected = nil, nil, nil, without(r.Rejected, v.Digest)
	})
}

// RollBack restores the version at a place on the stack, and rejects those above it. A
// candidate goes with them, unless the rollback is automatic: then it may be the fix.
func (r *Record) RollBack(at int, c Change) *Record {
	if r.Candidate != nil && (!c.Automatic || r.Candidate.Version.Digest == r.Stack[at].Digest) {
		r = r.Drop(c)
	}
	return r.Changed(c, func(next *Record) {
		next.Current, next.Stack, next.Suspicion = r.Stack[at], r.Stack[at+1:], nil
		next.Pin = &Pin{Rejected: r.Current, Config: next.Current.Config, Reason: c.Reason, By: c.By, Time: c.Time}
		if r.Pin != nil {
			next.Pin.Rejected = r.Pin.Rejected
		}
		for _, v := range slices.Backward(r.Versions()[:at+1]) {
			next.Rejected = append([]string{v.Digest}, without(next.Rejected, v.Digest)...)
		}
		next.Rejected = without(next.Rejected[:min(len(next.Rejected), maxRejected)], next.Current.Digest)
	})
}

// LiftPin brings the rejected version back, with the edits that have been made to the config since.
func (r *Record) LiftPin(c Change) *Record {
	v := r.Pin.Rejected
	if carried, ok := jsondoc.Carry(r.Pin.Config, r.Current.Config, v.Config); ok {
		v.Config = carried
	}
	return r.Deploy(v, c)
}

// Acquit lets hosts start the version that a pin keeps out. The pin stays.
func (r *Record) Acquit() *Record {
	return r.With(func(next *Record) { next.Suspicion, next.Rejected = nil, without(r.Rejected, r.Pin.Rejected.Digest) })
}

// ConfigFor returns the config of a version that comes with shipped, which is nil if its folder has
// none: the present config, with what the author has changed since the last deployment.
func (r *Record) ConfigFor(shipped []byte) (config, asShipped []byte) {
	switch {
	case r == nil:
		return shipped, shipped
	case shipped == nil: // a config.json is often kept out of git
		return r.Current.Config, r.Current.Shipped
	case !bytes.Equal(r.Current.Config, r.Current.Shipped):
		if carried, ok := jsondoc.Carry(r.Current.Shipped, shipped, r.Current.Config); ok {
			return carried, shipped
		}
	}
	return shipped, shipped
}

func without(digests []string, digest string) []string {
	return slices.DeleteFunc(slices.Clone(digests), func(other string) bool { return other == digest })
}
