// Package store is the old face of statedir, record, versions and workcopy.
// Delete the whole folder once nothing imports it.
package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/record"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/internal/versions"
	"github.com/plughost/plughost/internal/workcopy"
)

// These are in package versions, where Content is Item.
type (
	Tree    = versions.Tree
	Entry   = versions.Entry
	Kind    = versions.Kind
	Content = versions.Item
)

// These are in package versions.
const (
	Directory  = versions.Directory
	File       = versions.File
	Executable = versions.Executable
	Link       = versions.Link
)

// AccessFile is statedir.AccessFile.
type AccessFile = statedir.AccessFile

// Each is in the package that it is taken from.
const (
	MarkerFile = statedir.MarkerFile
	Address    = statedir.Address
	Token      = statedir.Token
	CallToken  = statedir.CallToken
	ListLimit  = workcopy.ListLimit
)

// Each is in the package that it is taken from.
var (
	ErrInUse      = statedir.ErrInUse
	ErrChanged    = versions.ErrChanged
	ErrNotRegular = disk.ErrNotRegular
	OpenRegular   = disk.OpenRegular
	IsScript      = workcopy.IsScript
)

// Store is replaced by the four values that Parts returns.
type Store struct {
	*versions.Store
	*workcopy.Manager
	dir     *statedir.Dir
	records *record.Store

	recordFiles sync.RWMutex
	mu          sync.Mutex
	named       map[string][]string
}

// Open is replaced by loader.Open.
func Open(path string) (*Store, error) {
	dir, err := statedir.Open(path)
	if err != nil {
		return nil, err
	}
	stored, err := versions.Open(dir)
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return &Store{Store: stored, Manager: workcopy.NewManager(dir, stored), dir: dir, records: record.NewStore(dir, stored.Digests)}, nil
}

// Parts returns what replaces the Store. Use its records or those of old_record.go, never both.
func (s *Store) Parts() (*statedir.Dir, *record.Store, *versions.Store, *workcopy.Manager) {
	return s.dir, s.records, s.Store, s.Manager
}

// Dir is statedir.Dir.Path.
func (s *Store) Dir() string { return s.dir.Path() }

// Close is statedir.Dir.Close.
func (s *Store) Close() error { return s.dir.Close() }

// DataDir is statedir.Dir.DataDir.
func (s *Store) DataDir(name string) (string, error) { return s.dir.DataDir(name) }

// SDKDir is statedir.Dir.SDKDir.
func (s *Store) SDKDir() (string, error) { return s.dir.SDKDir() }

// Scratch is statedir.Dir.Scratch.
func (s *Store) Scratch() (string, error) { return s.dir.Scratch() }

// Behind is workcopy.Manager.LacksWrites.
func (s *Store) Behind(name string) bool { return s.LacksWrites(name) }

// Use is workcopy.Request, where Source is SourceDir.
type Use struct {
	Name, Digest, Source string
	Program              []string
	Adapt                func(dir string, contents []Content) map[string][]byte
}

// Copy is workcopy.Copy, where Join is ShareDatabases.
type Copy struct {
	workcopy.Copy
	Join func() func()
}

// Checkout is workcopy.Manager.Checkout.
func (s *Store) Checkout(ctx context.Context, use Use) (*Copy, error) {
	c, err := s.Manager.Checkout(ctx, workcopy.Request{Name: use.Name, Digest: use.Digest, SourceDir: use.Source, Program: use.Program, Adapt: use.Adapt})
	if err != nil {
		return nil, err
	}
	return &Copy{*c, c.ShareDatabases}, nil
}

// Sweep is versions.Store.Sweep(records.Digests).
func (s *Store) Sweep() error {
	return s.Store.Sweep(func() ([]string, error) {
		s.mu.Lock()
		unread := s.named == nil
		s.mu.Unlock()
		if unread {
			s.Records()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.named == nil {
			return nil, errors.New("the records cannot be read")
		}
		return slices.Concat(slices.Collect(maps.Values(s.named))...), nil
	})
}
