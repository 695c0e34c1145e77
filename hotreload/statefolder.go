package hotreload

import (
	"errors"
	"os"
	"slices"

	"github.com/plughost/plughost/hotreload/internal/replica"
)

// A Tenant keeps files of its own in the state folder.
type Tenant interface {
	Open(stateDir string) error
	Close() error
}

// openTenants opens the fleet's store before the history, which may use it to its end.
func (r *Reconciler) openTenants(options Options) (err error) {
	for _, tenant := range []Tenant{options.Fleet, options.Tenant} {
		if tenant == nil {
			continue
		} else if err := tenant.Open(r.StateDir()); err != nil {
			return err
		}
		r.tenants = append(r.tenants, tenant)
	}
	if options.Fleet != nil {
		r.replica, err = replica.Open(r.life, replica.Options{Store: options.Fleet, Loader: r.store, Changed: r.askForRead, Log: r.observer.Logger})
	}
	return err
}

func (r *Reconciler) closeState() (err error) {
	r.store.SignIns.Close() // while the fleet can still be told of a renewal
	for _, tenant := range slices.Backward(r.tenants) {
		err = errors.Join(err, tenant.Close())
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
