package replica

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/statedir"
)

// The replica's part of the state folder has these.
const (
	stateFile   = "state.json"
	addressFile = "address"
	filesDir    = "files"
)

// Sum is the name of a file with this content.
func Sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// readState takes a damaged file for none, since the database has the same.
func (r *Replica) readState() (state fleet.State, found bool) {
	err := disk.ReadJSON(r.Loader.Dir.Path(statedir.Fleet, stateFile), &state)
	if !disk.Vanished(err) {
		r.warn(err, "the host's copy of what is deployed cannot be read, so it waits for the database")
	}
	return state, err == nil
}

func (r *Replica) readAddress() string {
	address, _ := os.ReadFile(r.Loader.Dir.Path(statedir.Fleet, addressFile)) // a host that is in no fleet has none
	return string(address)
}

func (r *Replica) saveState() {
	dir := r.Loader.Dir
	r.address = r.Store.Address()
	err := dir.WithReserve(func() error {
		folder, err := dir.MakeDir(statedir.Fleet)
		if err == nil && r.address != r.readAddress() {
			err = disk.WriteFile(filepath.Join(folder, addressFile), dir.Temp(), []byte(r.address))
		}
		if err != nil {
			return err
		}
		return disk.WriteJSON(filepath.Join(folder, stateFile), dir.Temp(), r.state)
	})
	if !r.unsaved {
		r.warn(err, "a restart while the database is down would lose the fleet's last change")
	}
	r.unsaved = err != nil
}

func (r *Replica) filePath(sum string) string {
	return r.Loader.Dir.Path(statedir.Fleet, filesDir, filepath.Base(sum))
}

func (r *Replica) hasFile(sum string) bool { return disk.Exists(r.filePath(sum)) }

func (r *Replica) readFile(sum string) ([]byte, error) {
	content, err := os.ReadFile(r.filePath(sum))
	if err == nil && Sum(content) != sum {
		return nil, fmt.Errorf("%s is damaged", r.filePath(sum))
	}
	return content, err
}

func (r *Replica) writeFile(sum string, content []byte) error {
	if _, err := r.Loader.Dir.MakeDir(statedir.Fleet, filesDir); err != nil {
		return err
	}
	return disk.WriteFile(r.filePath(sum), r.Loader.Dir.Temp(), content)
}

// fetch returns a file from the disk, or else from the database.
func (r *Replica) fetch(ctx context.Context, sum string) ([]byte, error) {
	content, err := r.readFile(sum)
	if err == nil {
		return content, nil
	}
	if content, err = r.Store.File(ctx, sum); err != nil {
		return nil, err
	} else if Sum(content) != sum {
		return nil, fmt.Errorf("the database's copy of the file %.12s is damaged", sum)
	}
	return content, r.writeFile(sum, content)
}

// sweepFiles deletes those that no record names.
func (r *Replica) sweepFiles() {
	used := map[string]bool{}
	for _, record := range r.state.Records {
		for _, sum := range record.Files {
			used[sum] = true
		}
	}
	entries, _ := os.ReadDir(r.Loader.Dir.Path(statedir.Fleet, filesDir)) // there is none before the first deployment
	for _, entry := range entries {
		if !used[entry.Name()] {
			r.warn(os.Remove(r.filePath(entry.Name())), "deleting an unused upload")
		}
	}
}

func (r *Replica) warn(err error, message string) {
	if err != nil {
		r.Log().Warn().Err(err).Msg(message)
	}
}
