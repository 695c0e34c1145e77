package oauth

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wakeup"
	"github.com/plughost/plughost/internal/wire"
)

const (
	sharedPrefix = "sign-in/"
	// shareInterval is how often a host looks for news without a wake-up.
	shareInterval = 2 * time.Second
	queryLimit    = 2 * time.Second
)

// sharing keeps a store's files and a fleet's values the same. Calls read only the files.
// It knows a plugin by the name of its folder.
type sharing struct {
	store   *Store
	values  fleet.Values
	arrived func(folder string)
	id      string // begins this host's leases
	due     chan struct{}
	stop    func()

	mu       sync.Mutex
	spending map[string]bool      // this host's leases that are in use
	seen     map[string]time.Time // since when each lease has been there, with no outage
}

// Share makes the sign-ins those of a fleet, until Close. It must be called before any other method.
// Arrived is called, and must not block, when a plugin that it concerns has got a sign-in from another host.
func (s *Store) Share(values fleet.Values, arrived func(concerns func(plugin string) bool)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	sh := &sharing{store: s, values: values, id: rand.Text(), due: make(chan struct{}, 1), spending: map[string]bool{}}
	sh.arrived = func(folder string) { arrived(func(plugin string) bool { return statedir.FileName(plugin) == folder }) }
	sh.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		sh.round(context.Background()) // the others may be waiting for a token that this host has just renewed
	})
	s.sharing = sh
	changed := values.Watch(ctx, sharedPrefix)
	running.Go(func() {
		for ctx.Err() == nil {
			sh.round(ctx)
			select {
			case <-sh.due:
			case <-changed:
			case <-time.After(shareInterval):
			case <-ctx.Done():
			}
		}
	})
}

// hurry has a change of the files shared soon. sh may be nil.
func (sh *sharing) hurry() {
	if sh != nil {
		wakeup.Signal(sh.due)
	}
}

// round makes one query, unless something has changed. The next one makes up for a failure.
func (sh *sharing) round(ctx context.Context) {
	listing, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	stored, err := sh.values.List(listing, sharedPrefix)
	byFolder := map[string]signIns{}
	defer sh.noteLeases(byFolder)
	if err != nil {
		return
	}
	folders, _ := os.ReadDir(sh.store.dir)
	for _, folder := range folders {
		byFolder[folder.Name()] = signIns{}
	}
	for key, value := range stored {
		if folder := strings.TrimPrefix(key, sharedPrefix); filepath.IsLocal(folder) && filepath.Base(folder) == folder {
			byFolder[folder] = decode(value)
		}
	}
	for folder, fleets := range byFolder {
		if copies, err := sh.store.copies(folder); err == nil {
			if next := sh.merged(fleets, copies); !bytes.Equal(encode(next), encode(fleets)) || len(outdated(copies, next)) > 0 {
				brief, cancel := context.WithTimeout(ctx, queryLimit) // a renewal may hold the lock for long
				_ = sh.agree(brief, folder, func(*signIns) {})
				cancel()
			}
		}
	}
}

// decode takes a damaged value for none, so that the hosts' copies mend it.
func decode(value fleet.Value) (s signIns) {
	if json.Unmarshal(value.Data, &s) != nil {
		return signIns{}
	}
	maps.DeleteFunc(s.Grants, func(key string, _ grant) bool { return statedir.CheckDigest(key) != nil })
	return s
}

func encode(s signIns) []byte {
	data, _ := json.Marshal(s) // they always encode
	return data
}

func (sh *sharing) merged(fleets signIns, copies map[string]diskCopy) signIns {
	own := map[string]grant{}
	for key, c := range copies {
		own[key] = c.latest
	}
	next := fleets.with(own)
	maps.DeleteFunc(next.Leases, func(_, lease string) bool { return sh.isSpent(lease) })
	return next
}

// agree merges a plugin's files into the fleet's value, edits that, and makes the files the same. Edit may be called again.
func (sh *sharing) agree(ctx context.Context, folder string, edit func(*signIns)) error {
	unlock, err := sh.store.lock(ctx, filepath.Join(sh.store.dir, folder))
	if err != nil {
		return err
	}
	defer unlock()
	copies, err := sh.store.copies(folder)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, queryLimit)
	defer cancel()
	var next signIns
	err = fleet.Update(ctx, sh.values, sharedPrefix+folder, func(stored fleet.Value) ([]byte, time.Duration, error) {
		fleets := decode(stored)
		next = sh.merged(fleets, copies)
		if edit(&next); bytes.Equal(encode(next), encode(fleets)) {
			return nil, 0, nil
		}
		return encode(next), 0, nil
	})
	if err != nil {
		return cutOff(err)
	}
	return sh.adopt(folder, copies, next)
}

func cutOff(err error) error {
	return wire.Errorf(wire.Unavailable, "the fleet's sign-ins cannot be reached: %v", err)
}

// outdated returns the grants that the files should hold, and do not.
func outdated(copies map[string]diskCopy, fleets signIns) map[string]grant {
	wanted := map[string]grant{}
	for key := range copies {
		wanted[key] = grant{}
	}
	maps.Copy(wanted, fleets.Grants)
	maps.DeleteFunc(wanted, func(key string, g grant) bool {
		return copies[key].latest.Machine || fingerprint(copies[key].saved) == fingerprint(g)
	})
	return wanted
}

// adopt writes the fleet's grants to the files, and tells those who use them.
func (sh *sharing) adopt(folder string, copies map[string]diskCopy, fleets signIns) error {
	for key, g := range outdated(copies, fleets) {
		file, old := filepath.Join(sh.store.dir, folder, key+".json"), copies[key].saved
		if err := sh.store.write(file, g); err != nil {
			return wire.Errorf(wire.Unavailable, "the sign-in cannot be saved: %v", err)
		}
		another := !g.SignedIn.Equal(old.SignedIn) || g.hasTokens() != old.hasTokens()
		sh.store.eachClient(func(c *Client) {
			if c.file == file && !g.hasTokens() {
				c.lose()
			}
			if c.file == file && another {
				c.changed()
			}
		})
		if g.Access != "" && (another || old.Access == "") {
			sh.arrived(folder)
		}
	}
	return nil
}

// A diskCopy is a grant's file. Latest differs from saved if the disk has refused it.
type diskCopy struct{ saved, latest grant }

func (s *Store) copies(folder string) (map[string]diskCopy, error) {
	files, err := filesIn(filepath.Join(s.dir, folder))
	if err != nil {
		return nil, fmt.Errorf("reading the sign-ins: %w", err)
	}
	copies := map[string]diskCopy{}
	for _, file := range files {
		saved, err := read(file)
		if err != nil {
			return nil, err
		}
		if key := strings.TrimSuffix(filepath.Base(file), ".json"); statedir.CheckDigest(key) == nil {
			copies[key] = diskCopy{saved, s.latest(file, saved)}
		}
	}
	return copies, nil
}
