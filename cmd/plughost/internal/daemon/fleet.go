package daemon

import (
	"cmp"
	"fmt"
	"net"
	"os"

	"github.com/plughost/plughost/cmd/plughost/internal/database"
	"github.com/plughost/plughost/cmd/plughost/internal/settings"
)

// prepareDatabase does not connect: the host opens it, once it has the state folder.
func (d *daemon) prepareDatabase() error {
	url, err := d.initial.Database.URL()
	if err != nil {
		return fmt.Errorf("%s: %w", d.Inputs.Name(), err)
	}
	if d.database, err = database.New(url, d.log.Logger); err != nil {
		return err
	}
	d.applyFleet(d.initial)
	return nil
}

// applyFleet puts the host's name and its shutdown delay in force.
func (d *daemon) applyFleet(s settings.Settings) {
	machine, _ := os.Hostname()
	port := d.front.listener.Addr().(*net.TCPAddr).Port
	d.database.SetName(cmp.Or(string(s.Name), fmt.Sprintf("%s:%d", cmp.Or(machine, "localhost"), port)))
	if !d.Private {
		s.Database = d.initial.Database // which holds until a restart
		d.delay.Store(int64(s.ShutdownDelay()))
	}
}
