package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// All of this file is replaced by package record.

// Record is all that is remembered about one plugin name.
type Record struct {
	Name     string    `json:"name"`
	Dir      string    `json:"dir,omitempty"`
	Current  *Version  `json:"current,omitempty"`
	Stack    []Version `json:"stack,omitempty"`   // newest first
	Pending  string    `json:"pending,omitempty"` // digest of an upgrade under way
	Pin      *Pin      `json:"pin,omitempty"`
	Disabled bool      `json:"disabled,omitempty"`

	// RefusedConfig is the sum of a config.json that on_reload refused.
	RefusedConfig string `json:"refused_config,omitempty"`
	// Suspicion is set from an automatic rollback until it is known whether the version was at fault.
	Suspicion *Suspicion `json:"suspicion,omitempty"`
	// Concealed has the sums of config values that stay secret because another version held them so. It is replaced, never changed.
	Concealed []string `json:"concealed,omitempty"`
	// Registered stands for Current when the plugin is registered in code. It
	// has no digest and no config.
	Registered *Version `json:"registered,omitempty"`
}

// Version is a captured version that has served, with what it needs to serve again.
type Version struct {
	Digest       string          `json:"digest"`
	Version      string          `json:"version"`
	Time         time.Time       `json:"time"`                    // when it began to serve
	Config       []byte          `json:"config,omitempty"`        // config.json as written, so ${env:} stays unresolved
	State        json.RawMessage `json:"state,omitempty"`         // the last on_unload's result
	StateFile    string          `json:"state_file,omitempty"`    // holds State instead, if that is large
	StateVersion string          `json:"state_version,omitempty"` // the version that wrote State
	Proven       bool            `json:"proven,omitempty"`        // it served a whole probation period
}

// Pin describes the folder as a rollback rejected it.
type Pin struct {
	Files     map[string]string `json:"files"`
	ConfigSum string            `json:"config_sum"`
	// Config is config.json as the restored version last took it in. Only what is edited since applies to that version.
	Config []byte `json:"config,omitempty"`
	// Edited is the restored version's config with an edit from the API, until that is in force.
	Edited []byte `json:"edited,omitempty"`
}

// Suspicion is what a version failed at on probation. It is replaced, never changed.
type Suspicion struct {
	Digest   string   `json:"digest"`
	Crash    string   `json:"crash,omitempty"`    // how its process ended, if it did
	Handlers []string `json:"handlers,omitempty"` // those that failed
	Faults   []string `json:"faults,omitempty"`   // the kinds of their faults
	Retried  bool     `json:"retried,omitempty"`  // it has been given its second try
	Probed   bool     `json:"probed,omitempty"`   // it has been given a try that does not count, since no call had told anything
	Excused  []string `json:"excused,omitempty"`  // the kinds of fault and crash that the restored version had too
}

func (r *Record) digests() []string {
	var digests []string
	if r.Current != nil {
		digests = append(digests, r.Current.Digest)
	}
	for _, past := range r.Stack {
		digests = append(digests, past.Digest)
	}
	if r.Pending != "" {
		digests = append(digests, r.Pending)
	}
	return digests
}

// Save replaces a record atomically and durably, also on a full disk.
// Calls for different names may run at once.
func (s *Store) Save(record Record) error {
	s.recordFiles.RLock()
	defer s.recordFiles.RUnlock()
	file, digests := s.recordPath(record.Name), record.digests()

	// Until the write is known to be durable, a crash may leave either record.
	s.keepFor(file, func(old []string) []string { return slices.Concat(old, digests) })
	if err := s.dir.WithReserve(func() error { return disk.WriteJSON(file, s.dir.Temp(), record) }); err != nil {
		return fmt.Errorf("save the record of %q: %w", record.Name, err)
	}
	s.keepFor(file, func([]string) []string { return digests })
	return nil
}

// keepFor changes which versions are kept for a record file.
func (s *Store) keepFor(file string, change func(old []string) []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.named != nil {
		s.named[file] = change(s.named[file])
	}
}

// Records reads every record. One that cannot be read is set aside, and is
// reported by every call until the operator deletes it. So long, the versions
// it may have named are kept.
func (s *Store) Records() (records []Record, damaged []error) {
	s.recordFiles.Lock()
	defer s.recordFiles.Unlock()
	entries, err := os.ReadDir(s.dir.Path(statedir.Records))
	if err != nil {
		return nil, []error{err}
	}
	named := map[string][]string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		file := s.dir.Path(statedir.Records, entry.Name())
		record, damage := s.readRecord(file)
		if damage == nil {
			records, named[file] = append(records, record), record.digests()
		} else if err := s.setAside(file, damage); err != nil {
			named[file] = s.Digests()
			damaged = append(damaged, fmt.Errorf("the record %s is damaged (%w) and cannot be set aside: %w", file, damage, err))
		}
	}
	damaged = append(damaged, s.readDamaged(named)...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.named = named
	return records, damaged
}

// Record reads the record of one name, which is empty if there is none. One that
// cannot be read is set aside, and is an error.
func (s *Store) Record(name string) (Record, error) {
	file := s.recordPath(name)
	record, damage := s.readRecord(file)
	switch {
	case damage == nil:
		return record, nil
	case errors.Is(damage, fs.ErrNotExist):
		return Record{Name: name}, nil
	}
	_, damaged := s.Records()
	return Record{Name: name}, errors.Join(damaged...)
}

func (s *Store) readRecord(file string) (Record, error) {
	var record Record
	if err := disk.ReadJSON(file, &record); err != nil {
		return Record{}, err
	}
	if s.recordPath(record.Name) != file {
		return Record{}, fmt.Errorf("it is for the name %q", record.Name)
	}
	for _, digest := range record.digests() {
		if err := statedir.CheckDigest(digest); err != nil {
			return Record{}, err
		}
	}
	return record, nil
}

// damageReport lies beside a record that was set aside.
type damageReport struct {
	Record   string   `json:"record"`
	Reason   string   `json:"reason"`
	Versions []string `json:"versions"`
}

const damageReportFile = "report.json"

func (s *Store) setAside(file string, damage error) error {
	dir, err := s.dir.MakeDir(statedir.Damaged, strings.TrimSuffix(filepath.Base(file), ".json")+time.Now().UTC().Format("-20060102T150405.000Z"))
	if err != nil {
		return err
	}
	report := damageReport{Record: filepath.Base(file), Reason: damage.Error(), Versions: s.Digests()}
	return s.dir.WithReserve(func() error {
		if err := disk.WriteJSON(filepath.Join(dir, damageReportFile), s.dir.Temp(), report); err != nil {
			return err
		}
		states := statesDir(file)
		if err := os.Rename(states, filepath.Join(dir, filepath.Base(states))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return os.Rename(file, filepath.Join(dir, "record.json"))
	})
}

// readDamaged reports the records that were set aside, and adds what they keep to named.
func (s *Store) readDamaged(named map[string][]string) (damaged []error) {
	entries, err := os.ReadDir(s.dir.Path(statedir.Damaged))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []error{err}
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		dir := s.dir.Path(statedir.Damaged, entry.Name())
		var report damageReport
		if err := disk.ReadJSON(filepath.Join(dir, damageReportFile), &report); err != nil {
			report = damageReport{Record: entry.Name(), Reason: err.Error(), Versions: s.Digests()}
		}
		named[dir] = report.Versions
		damaged = append(damaged, fmt.Errorf(
			"the record %s was damaged (%s) and is set aside in %s: repair it and move it back, with any .state folder, or give up its history; then delete that folder",
			report.Record, report.Reason, dir))
	}
	return damaged
}

func (s *Store) recordPath(name string) string {
	return s.dir.Path(statedir.Records, statedir.FileName(name)+".json")
}

// largeState is the size from which a state has a file of its own, so that a
// change of its record need not write it again.
const largeState = 64 << 10

// HasLargeState reports whether the state is in memory, and belongs in a file.
func (v *Version) HasLargeState() bool { return len(v.State) >= largeState }

// TakeState gives v the state of another version.
func (v *Version) TakeState(from Version) {
	v.State, v.StateFile, v.StateVersion = from.State, from.StateFile, from.StateVersion
}

// statesDir returns the folder for the large states of a record file.
func statesDir(recordFile string) string { return strings.TrimSuffix(recordFile, ".json") + ".state" }

// FileState writes a state durably to a new file, and returns its name, for Version.StateFile.
func (s *Store) FileState(name string, state json.RawMessage) (string, error) {
	dir, file := statesDir(s.recordPath(name)), strings.ToLower(rand.Text())+".json"
	write := func() error {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := renameio.WriteFile(filepath.Join(dir, file), state, 0o600, renameio.WithTempDir(s.dir.Temp())); err != nil {
			return err
		}
		return errors.Join(disk.Sync(dir), disk.Sync(filepath.Dir(dir)))
	}
	err := write()
	if disk.Full(err) && len(state) <= statedir.ReserveSize/2 { // a larger one would use the reserve up in vain
		err = s.dir.WithReserve(write)
	}
	if err != nil {
		return "", fmt.Errorf("save the state of %q: %w", name, err)
	}
	return file, nil
}

// OpenState is quick, and returns a function that must be called to read the
// state. That works even if SweepStates deletes the file in between.
func (s *Store) OpenState(name string, saved Version) (read func() (json.RawMessage, error)) {
	if saved.StateFile == "" {
		return func() (json.RawMessage, error) { return saved.State, nil }
	}
	file, err := disk.OpenRegular(filepath.Join(statesDir(s.recordPath(name)), filepath.Base(saved.StateFile)))
	return func() (json.RawMessage, error) {
		if err != nil {
			return nil, err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		state := make([]byte, info.Size())
		if _, err := io.ReadFull(file, state); err != nil {
			return nil, err
		}
		if !json.Valid(state) {
			return nil, fmt.Errorf("%s is damaged: it is not JSON", file.Name())
		}
		return state, nil
	}
}

// SweepStates deletes a name's state files, except those to keep. It must not
// overlap FileState for that name.
func (s *Store) SweepStates(name string, keep []string) {
	dir := statesDir(s.recordPath(name))
	files, _ := os.ReadDir(dir) // most names have no such folder
	for _, file := range files {
		if !slices.Contains(keep, file.Name()) {
			_ = os.Remove(filepath.Join(dir, file.Name())) // the next sweep tries again
		}
	}
}
