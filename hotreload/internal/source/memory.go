package source

import (
	"sync"

	"github.com/plughost/plughost/loader"
)

// Memory is the Source of claims that are handed to it: plugins registered in
// code, and the stored versions that a trial runs. It is safe for concurrent use.
type Memory struct {
	changed func()

	mu      sync.Mutex
	claims  map[string]*Claim
	changes map[string]*Claim
}

func NewMemory(changed func()) *Memory {
	return &Memory{changed: changed, claims: map[string]*Claim{}, changes: map[string]*Claim{}}
}

// Set claims a name, or with nil gives it up. Undo brings the earlier claim
// back, unless there has been a later one.
func (m *Memory) Set(name string, claim *Claim) (undo func()) {
	if claim != nil {
		claim.EditConfig = func(edit func([]byte) ([]byte, error)) error { return m.editConfig(name, edit) }
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	earlier := m.claims[name]
	m.setLocked(name, claim)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.claims[name] == claim {
			m.setLocked(name, earlier)
		}
	}
}

func (m *Memory) setLocked(name string, claim *Claim) {
	if m.claims[name], m.changes[name] = claim, claim; claim == nil {
		delete(m.claims, name)
	}
	m.changed()
}

func (m *Memory) editConfig(name string, edit func([]byte) ([]byte, error)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.claims[name] == nil {
		return loader.ErrChanged
	}
	claim := *m.claims[name]
	config, err := edit(claim.Config)
	if err == nil {
		claim.Folder = new(*claim.Folder)
		claim.Config = config
		m.setLocked(name, &claim)
	}
	return err
}

func (m *Memory) Changes() map[string]*Claim {
	m.mu.Lock()
	defer m.mu.Unlock()
	changes := m.changes
	m.changes = map[string]*Claim{}
	return changes
}

func (*Memory) Refresh(string) {}
func (*Memory) Close()         {}
