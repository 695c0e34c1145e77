package daemon

import (
	"github.com/plughost/plughost/cmd/plughost/internal/settings"
	"github.com/plughost/plughost/server"
)

// reconfigure applies an edit of the settings, or reports why it is refused.
func (d *daemon) reconfigure(next settings.Settings, err error) {
	if err == nil {
		err = d.apply(next)
	}
	if err != nil {
		d.settingsStatus.Store(&server.SettingsStatus{Refused: err})
		d.log.Logger().Error().Err(err).Msg("settings refused; the old ones stay in force")
		return
	}
	var needRestart []string
	if next.Admin.Listen != d.initial.Admin.Listen {
		needRestart = append(needRestart, "admin.listen")
	}
	if next.StateDir != d.initial.StateDir {
		needRestart = append(needRestart, "state_dir")
	}
	d.settingsStatus.Store(&server.SettingsStatus{NeedRestart: needRestart})

	d.log.Configure(next.Log.Level, next.Log.Format)
	log := d.log.Logger().With().Str("file", d.Inputs.Name()).Logger()
	for _, name := range needRestart {
		log.Warn().Msg(name + " has changed, which takes a restart")
	}
	log.Info().Msg("settings reloaded")
}

// apply changes all or nothing: once the agent's part has been checked, only the host can refuse.
func (d *daemon) apply(next settings.Settings) error {
	agentSettings, err := next.Agent()
	if err != nil {
		return err
	}
	if err := d.host.Configure(next.Host()); err != nil {
		return err
	}
	return d.agent.Configure(agentSettings)
}
