package hotreload

import (
	"errors"
	"os"
)

// A Tenant keeps files of its own in the state folder.
type Tenant interface {
	Open(stateDir string) error
	Close() error
}

func (r *Reconciler) closeState() (err error) {
	if r.tenant != nil {
		err = r.tenant.Close()
	}
	return errors.Join(err, r.store.Close(), r.removeTemporary(r.StateDir()))
}

func (r *Reconciler) removeTemporary(dir string) error {
	if !r.temporary {
		return nil
	}
	return os.RemoveAll(dir)
}

// StateDir returns the absolute path of the state folder.
func (r *Reconciler) StateDir() string { return r.store.Dir.Path() }
