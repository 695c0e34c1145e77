package oauth

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/wire"
)

// Store keeps the grants of one state folder. It is safe for concurrent use, also by several processes.
type Store struct {
	dir      string
	withRoom func(write func() error) error
	renewals sync.WaitGroup
	sharing  *sharing // nil unless the host is in a fleet

	mu      sync.Mutex
	closed  bool
	clients map[*Client]bool
	unsaved map[string]unsavedGrant // what the disk has refused, by the file and the content that it is to replace
}

// NewStore returns the store in a state folder. WithRoom, which may be nil, runs a write
// that is to succeed on a full disk.
func NewStore(stateDir string, withRoom func(write func() error) error) *Store {
	if withRoom == nil {
		withRoom = func(write func() error) error { return write() }
	}
	return &Store{dir: filepath.Join(stateDir, "sign-ins"), withRoom: withRoom, clients: map[*Client]bool{}, unsaved: map[string]unsavedGrant{}}
}

// Close waits for the renewals under way. To drop one could lose a rotated refresh token. It is safe to call twice.
func (s *Store) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.renewals.Wait()
	s.mu.Lock()
	unsaved := slices.Collect(maps.Values(s.unsaved))
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	for _, u := range unsaved {
		_, _ = s.update(ctx, u.server, func(*grant) error { return nil }) // it is the last chance
	}
	if s.sharing != nil {
		s.sharing.stop()
	}
}

type unsavedGrant struct {
	grant
	server Server
}

// begin reports whether a renewal may begin, which then calls renewals.Done.
func (s *Store) begin() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.renewals.Add(1)
	}
	return !s.closed
}

func (s *Store) folder(plugin string) string { return filepath.Join(s.dir, statedir.FileName(plugin)) }

func (s *Store) file(server Server) string {
	return filepath.Join(s.folder(server.Plugin), server.key()+".json")
}

// filesIn returns those of all grants of a plugin.
func filesIn(folder string) (files []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}

// read takes a damaged file for none, so that a new sign-in mends it.
func read(file string) (g grant, _ error) {
	switch err := disk.ReadJSON(file, &g); {
	case err == nil:
		return g, nil
	case !errors.Is(err, fs.ErrNotExist) && disk.Unreadable(err):
		return grant{}, wire.Errorf(wire.Unavailable, "the sign-in cannot be read: %v", err)
	}
	return grant{}, nil
}

// lock keeps all others, in this process too, from changing any grant in a plugin's folder.
func (s *Store) lock(ctx context.Context, folder string) (unlock func() error, _ error) {
	lock := flock.New(filepath.Join(folder, "lock"))
	err := s.withRoom(func() error {
		if !disk.Exists(lock.Path()) {
			if err := errors.Join(os.MkdirAll(folder, 0o700), disk.Sync(s.dir), disk.Sync(filepath.Dir(s.dir))); err != nil {
				return err
			}
		}
		_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
		return err
	})
	if err != nil {
		return nil, wire.Errorf(wire.Unavailable, "the sign-in cannot be locked: %v", err)
	}
	return lock.Unlock, nil
}

// update lets change work on a server's grant, under the lock. What it leaves is
// on the disk before anybody gets it, also if it returns an error.
func (s *Store) update(ctx context.Context, server Server, change func(*grant) error) (grant, error) {
	unlock, err := s.lock(ctx, s.folder(server.Plugin))
	if err != nil {
		return grant{}, err
	}
	defer unlock()
	file := s.file(server)
	saved, err := read(file)
	if err != nil {
		return grant{}, err
	}
	g := s.latest(file, saved)
	s.mu.Lock()
	delete(s.unsaved, file+fingerprint(saved))
	s.mu.Unlock()
	if err = change(&g); fingerprint(g) == fingerprint(saved) {
		return g, err
	}
	defer s.sharing.hurry()
	if failure := s.write(file, g); failure != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unsaved[file+fingerprint(saved)] = unsavedGrant{g, server}
		return grant{}, wire.Errorf(wire.Unavailable, "the sign-in cannot be saved: %v", failure)
	}
	return g, err
}

// write deletes the file of a zero grant.
func (s *Store) write(file string, g grant) error {
	if g.isZero() {
		return errors.Join(os.RemoveAll(file), disk.Sync(filepath.Dir(file)))
	}
	return s.withRoom(func() error { return disk.WriteJSON(file, filepath.Dir(file), g) })
}

// latest returns what failed to replace saved, or else saved.
func (s *Store) latest(file string, saved grant) grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	if newer, ok := s.unsaved[file+fingerprint(saved)]; ok {
		return newer.grant
	}
	return saved
}

// IsShared reports whether a plugin's tokens are a copy of a fleet's.
func (s *Store) IsShared(plugin string) bool {
	copies, _ := s.copies(statedir.FileName(plugin)) // what cannot be read is nobody's
	return slices.ContainsFunc(slices.Collect(maps.Values(copies)), func(c diskCopy) bool { return c.saved.Shared })
}

// Logout deletes all tokens of a plugin, and reports whether there were any.
func (s *Store) Logout(ctx context.Context, plugin string) (found bool, _ error) {
	if s.sharing != nil {
		if err := s.sharing.agree(ctx, statedir.FileName(plugin), func(all *signIns) { found = all.signOut() }); err != nil {
			return false, err
		}
	}
	if !disk.Exists(s.folder(plugin)) {
		return false, nil
	}
	unlock, err := s.lock(ctx, s.folder(plugin))
	if err != nil {
		return false, err
	}
	defer unlock()
	files, err := filesIn(s.folder(plugin))
	for _, file := range files {
		g, _ := read(file) // what cannot be read is deleted
		found, err = found || g.hasTokens(), errors.Join(err, s.write(file, g.signedOut()))
	}
	if err != nil {
		return false, fmt.Errorf("deleting the sign-in: %w", err)
	}
	s.eachClient(func(c *Client) {
		if c.server.Plugin == plugin {
			c.lose()
			c.changed()
		}
	})
	return found, nil
}

func (s *Store) eachClient(tell func(*Client)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.clients {
		tell(c)
	}
}

// checkIssuer keeps a client from the manifest with the issuer that it has been used at.
// Otherwise a server could get its secret by naming another.
func (s *Store) checkIssuer(server Server, issuer string) error {
	if server.OAuth.ClientID == "" || server.OAuth.Issuer != "" {
		return nil
	}
	files, err := filesIn(s.folder(server.Plugin))
	var other string
	for _, file := range files {
		switch g, err := read(file); {
		case err != nil:
			return err
		case g.ClientID == server.OAuth.ClientID && g.Issuer == issuer:
			return nil
		case g.ClientID == server.OAuth.ClientID:
			other = g.Issuer
		}
	}
	if other != "" {
		return wire.Errorf(wire.Unavailable, `the server names the issuer %q, but its "client_id" belongs to %q: `+
			`if the new one is right, set it as "issuer" in "oauth"`, shorten(issuer), shorten(other))
	}
	return err
}
