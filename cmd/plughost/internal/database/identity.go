package database

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/plughost/plughost/internal/disk"
)

// identityFile is in the state folder of a host that has had a database.
const identityFile = "host.json"

// A membership is what a host has learnt by joining.
type membership struct {
	Database string `json:"database"` // where it is
	Fleet    string `json:"fleet"`    // the ID of its state
	Secret   []byte `json:"secret"`
}

// An identity is who this host is, and which fleet it has joined.
type identity struct {
	log func() *zerolog.Logger

	mu    sync.Mutex
	dir   string
	name  string
	saved struct {
		ID string `json:"id"`
		// Inode is that of the state folder. A copy of the folder has another.
		Inode uint64 `json:"inode"`
		membership
	}
}

func newIdentity(log func() *zerolog.Logger) *identity {
	name, _ := os.Hostname() // SetName gives a better one
	return &identity{log: log, name: name}
}

// Self returns this host's id, which is set by Open, and its name for people.
func (d *DB) Self() (id, name string) {
	d.self.mu.Lock()
	defer d.self.mu.Unlock()
	return d.self.saved.ID, d.self.name
}

// SetName names this host, from its next report on.
func (d *DB) SetName(name string) {
	d.self.mu.Lock()
	defer d.self.mu.Unlock()
	d.self.name = name
}

func (i *identity) open(stateDir string, shared bool) {
	var inode uint64
	if info, err := os.Stat(stateDir); err == nil {
		inode = info.Sys().(*syscall.Stat_t).Ino
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.dir = stateDir; !shared {
		i.saved.ID = "local"
		return
	}
	// Without the file this is a new host.
	if disk.ReadJSON(filepath.Join(stateDir, identityFile), &i.saved) != nil || i.saved.ID == "" || i.saved.Inode != inode {
		i.saved.ID, i.saved.Inode = newID(), inode
		i.saveLocked()
	}
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// renew gives up an id that another host has too.
func (i *identity) renew() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.saved.ID = newID()
	i.saveLocked()
	i.log().Warn().Str("id", i.saved.ID).Msg("another host runs on a clone of this state folder, so this one has taken a new id")
}

// membership is empty unless this host has joined the database at that place.
func (i *identity) membership(place string) membership {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.saved.Database != place {
		return membership{}
	}
	return i.saved.membership
}

func (i *identity) join(m membership) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if had := i.saved.membership; had.Database != m.Database || had.Fleet != m.Fleet || !bytes.Equal(had.Secret, m.Secret) {
		i.saved.membership = m
		i.saveLocked()
	}
}

func (i *identity) saveLocked() {
	if err := disk.WriteJSON(filepath.Join(i.dir, identityFile), i.dir, i.saved); err != nil { // a full disk must not keep a host out
		i.log().Warn().Err(err).Msg("this host's id cannot be saved, so after a restart it will join as a new one")
	}
}
