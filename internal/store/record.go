package store

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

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
	if err := s.reserve.spendOn(func() error { return writeJSON(file, s.path(tempDir), record) }); err != nil {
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
	entries, err := os.ReadDir(s.path(recordsDir))
	if err != nil {
		return nil, []error{err}
	}
	named := map[string][]string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		file := s.path(recordsDir, entry.Name())
		record, damage := s.readRecord(file)
		if damage == nil {
			records, named[file] = append(records, record), record.digests()
		} else if err := s.setAside(file, damage); err != nil {
			named[file] = s.storedVersions()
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
	if err := readJSON(file, &record); err != nil {
		return Record{}, err
	}
	if s.recordPath(record.Name) != file {
		return Record{}, fmt.Errorf("it is for the name %q", record.Name)
	}
	for _, digest := range record.digests() {
		if err := checkDigest(digest); err != nil {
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
	dir, err := s.makeDir(damagedDir, strings.TrimSuffix(filepath.Base(file), ".json")+time.Now().UTC().Format("-20060102T150405.000Z"))
	if err != nil {
		return err
	}
	report := damageReport{Record: filepath.Base(file), Reason: damage.Error(), Versions: s.storedVersions()}
	return s.reserve.spendOn(func() error {
		if err := writeJSON(filepath.Join(dir, damageReportFile), s.path(tempDir), report); err != nil {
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
	entries, err := os.ReadDir(s.path(damagedDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []error{err}
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		dir := s.path(damagedDir, entry.Name())
		var report damageReport
		if err := readJSON(filepath.Join(dir, damageReportFile), &report); err != nil {
			report = damageReport{Record: entry.Name(), Reason: err.Error(), Versions: s.storedVersions()}
		}
		named[dir] = report.Versions
		damaged = append(damaged, fmt.Errorf(
			"the record %s was damaged (%s) and is set aside in %s: repair it and move it back, with any .state folder, or give up its history; then delete that folder",
			report.Record, report.Reason, dir))
	}
	return damaged
}

func (s *Store) storedVersions() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.versions))
}

func (s *Store) recordPath(name string) string { return s.path(recordsDir, fileName(name)+".json") }

// fileName gives each plugin name a file name of its own, also where the file system ignores case.
func fileName(name string) string {
	const longest = 200
	var escaped strings.Builder
	for i, c := range []byte(name) {
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '-', c == '_', c == '.' && i > 0:
			escaped.WriteByte(c)
		case 'A' <= c && c <= 'Z':
			escaped.WriteString("+" + strings.ToLower(string(c)))
		default:
			fmt.Fprintf(&escaped, "%%%02x", c)
		}
	}
	if name == "" || escaped.Len() > longest {
		return fmt.Sprintf("=%x", sha256.Sum256([]byte(name)))
	}
	return escaped.String()
}
