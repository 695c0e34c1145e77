package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// damageReport lies beside a record that was set aside.
type damageReport struct {
	Record   string   `json:"record"`
	Reason   string   `json:"reason"`
	Versions []string `json:"versions"`
}

const damageReportFile = "report.json"

// setAside moves a record that cannot be read, and its states, to a new folder in damaged/.
func (s *Store) setAside(file string, damage error) error {
	dir, err := s.dir.MakeDir(statedir.Damaged, strings.TrimSuffix(filepath.Base(file), ".json")+time.Now().UTC().Format("-20060102T150405.000Z"))
	if err != nil {
		return err
	}
	report := damageReport{Record: filepath.Base(file), Reason: damage.Error(), Versions: s.storedVersions()}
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

// readDamaged reports the records that were set aside, and adds to named the versions that they may have named.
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
			report = damageReport{Record: entry.Name(), Reason: err.Error(), Versions: s.storedVersions()}
		}
		named[dir] = report.Versions
		damaged = append(damaged, fmt.Errorf(
			"the record %s was damaged (%s) and is set aside in %s: repair it and move it back, with any .state folder, or give up its history; then delete that folder",
			report.Record, report.Reason, dir))
	}
	return damaged
}
