package access

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/plughost/plughost/host"
)

// A Digest stands in for a token or a ticket, so that the time taken to look it up
// says nothing about the secret or its length.
type Digest [sha256.Size]byte

func DigestOf(secret string) Digest { return sha256.Sum256([]byte(secret)) }

// An Entry is one caller in the settings.
type Entry struct {
	Token Digest // zero for a generated one
	Role  string
	Rule
}

// Table has the callers. Those of the two generated tokens are always among them.
type Table struct {
	setting sync.Mutex
	callers atomic.Pointer[callers]
	spent   chan struct{} // gets a value when a call is counted against a rate
}

type callers struct {
	byName  map[string]*Caller
	byToken map[Digest]*Caller
	named   bool
}

func NewTable() *Table {
	t := &Table{spent: make(chan struct{}, 1)}
	t.callers.Store(&callers{})
	t.Set(nil)
	return t
}

// Set puts entries in force. When it returns, the callers that they lack are revoked.
func (t *Table) Set(entries map[string]Entry) {
	t.setting.Lock()
	defer t.setting.Unlock()
	generated := Rule{SelfApprove: true, Generated: true}
	all := map[string]Entry{host.AdminCaller: {Role: RoleAdmin, Rule: generated}, host.DefaultCaller: {Role: RoleCaller, Rule: generated}}
	maps.Copy(all, entries)

	before := t.callers.Load()
	next := &callers{byName: map[string]*Caller{}, byToken: map[Digest]*Caller{}, named: len(entries) > 0}
	for name, entry := range all {
		c := t.successor(before.byName[name], name, entry)
		next.byName[name], next.byToken[entry.Token] = c, c
	}
	delete(next.byToken, Digest{})
	t.callers.Store(next)
	for name, c := range before.byName {
		if next.byName[name] != c {
			c.revoke()
		}
	}
}

// successor returns the caller of an entry: the earlier one of its name, if that has its token and role.
func (t *Table) successor(earlier *Caller, name string, entry Entry) *Caller {
	rule := &ruleInForce{Rule: entry.Rule, replaced: make(chan struct{})}
	if earlier != nil && earlier.Rule().Calls == entry.Calls && earlier.Rule().Period == entry.Period {
		rule.bucket = earlier.rule.Load().bucket // or any edit would refill it
	} else if entry.Calls > 0 {
		rule.bucket = newBucket(entry.Calls, entry.Period)
	}
	if earlier != nil && earlier.token == entry.Token && earlier.Role == entry.Role {
		close(earlier.rule.Swap(rule).replaced)
		return earlier
	}
	c := &Caller{Name: name, Role: entry.Role, token: entry.Token, spent: t.spent}
	c.life, c.revoke = context.WithCancel(context.Background())
	c.rule.Store(rule)
	return c
}

// HasNamed reports whether the settings name any caller.
func (t *Table) HasNamed() bool { return t.callers.Load().named }

// ByName returns a caller, or nil.
func (t *Table) ByName(name string) *Caller { return t.callers.Load().byName[name] }

// ByToken returns the named caller that has a token, or nil.
func (t *Table) ByToken(token Digest) *Caller { return t.callers.Load().byToken[token] }

// An Identity says who a caller is to another host of the fleet.
type Identity struct {
	Name, Role string
	Token      Digest
}

func (c *Caller) Identity() Identity { return Identity{c.Name, c.Role, c.token} }

// ByIdentity returns the caller that has the same name, role and token here, or nil.
func (t *Table) ByIdentity(id Identity) *Caller {
	if c := t.ByName(id.Name); c != nil && c.Identity() == id {
		return c
	}
	return nil
}

// All returns the callers in the order of their names.
func (t *Table) All() (all []*Caller) {
	byName := t.callers.Load().byName
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	return all
}
