package daemon

import (
	"cmp"
	"fmt"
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
	d.database.SetName(d.name(d.initial))
	return nil
}

func (d *daemon) name(s settings.Settings) string {
	machine, _ := os.Hostname()
	return cmp.Or(string(s.Name), fmt.Sprintf("%s:%d", cmp.Or(machine, "localhost"), d.port))
}
