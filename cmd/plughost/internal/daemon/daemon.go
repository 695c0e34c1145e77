// Package daemon runs a host as a program: it listens, follows its settings,
// and stops on a signal.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/cmd/plughost/internal/certificate"
	"github.com/plughost/plughost/cmd/plughost/internal/database"
	"github.com/plughost/plughost/cmd/plughost/internal/logging"
	"github.com/plughost/plughost/cmd/plughost/internal/otlp"
	"github.com/plughost/plughost/cmd/plughost/internal/settings"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/statedir"
	"github.com/plughost/plughost/server"
)

// shutdownTimeout is how long clients get to read their answers after the last call has ended.
const shutdownTimeout = 5 * time.Second

type Options struct {
	Inputs settings.Inputs
	Token  string // an admin token of the operator's own, or ""
	Strict bool   // a plugin that fails at start-up ends the host
	// Private says that the host serves only the process that it is in, so no balancer needs a shutdown delay.
	Private bool
}

type daemon struct {
	Options
	initial        settings.Settings
	log            *logging.Log
	database       *database.DB
	history        keeper
	host           *host.Host
	agent          *agent.Agent
	access         *server.Access
	certificate    *certificate.Keeper // nil without TLS
	httpServer     *http.Server
	front          front
	delay          atomic.Int64 // admin.shutdown_delay
	tasks          sync.WaitGroup
	directories    atomic.Pointer[[]string] // the plugin directories in force
	settingsStatus atomic.Pointer[server.SettingsStatus]
}

// Run serves until ctx ends or the process gets SIGINT or SIGTERM, and then drains.
func Run(ctx context.Context, opts Options) error {
	initial, follower, err := opts.Inputs.Follow()
	if err != nil {
		return err
	}
	agentSettings, err := initial.Agent()
	if err != nil {
		return fmt.Errorf("%s: %w", opts.Inputs.Name(), err)
	}
	accessSettings, err := initial.Access()
	if err != nil {
		return fmt.Errorf("%s: %w", opts.Inputs.Name(), err)
	}
	keepDescriptorsPrivate()
	d := &daemon{Options: opts, initial: initial, log: logging.New(os.Stderr, initial.Log.Level, initial.Log.Format)}
	signals, release := watchSignals(ctx, func() bool { return d.delay.Load() > 0 })
	defer release()
	forced := signals.forced
	defer d.log.Close()
	d.settingsStatus.Store(&server.SettingsStatus{})
	d.directories.Store(new(initial.Directories()))
	if warning := opts.Inputs.Misnamed(); warning != "" {
		d.log.Logger().Warn().Msg(warning)
	}

	if d.certificate, err = loadCertificate(initial.Admin.TLS); err != nil {
		return fmt.Errorf("%s: %w", opts.Inputs.Name(), err)
	}
	// Listen first, so that a taken port starts no plugin.
	listener, err := listen(initial.Admin.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	d.front.listener = listener
	if err := d.prepareDatabase(); err != nil {
		return err
	}
	defer initial.Withhold()()
	d.history = d.newHistory()
	traces, flushTraces := otlp.Start(d.log.Logger)
	defer flushTraces(forced)
	d.host, err = host.New(host.Options{Settings: initial.Host(), StateDir: string(initial.StateDir), Logger: &d.log.Unfiltered, History: d.history, Fleet: d.database, Values: d.database.Values(), TracerProvider: traces})
	if err != nil {
		return err
	}
	d.host.Redact(d.database.Passwords()...)
	if d.access, err = server.NewAccess(d.host, accessSettings); err != nil {
		return errors.Join(err, d.host.Close(forced))
	}
	if named := d.noteCallers(accessSettings); d.Token != "" && (slices.Contains(named, statedir.DigestOf(d.Token)) || statedir.WasCallers(d.host.StateDir(), d.Token)) {
		d.Token = ""
		d.log.Logger().Warn().Msg("PLUGHOST_TOKEN is or was a caller's, so it is not made an admin token")
	}
	if d.agent, err = agent.New(d.host, agentSettings); err != nil {
		return errors.Join(err, d.host.Close(forced))
	}
	err = d.serve(signals, listener, follower)
	return errors.Join(err, d.stop(forced))
}

// serve starts the HTTP server, and returns when the host is to stop. The host
// has the state folder locked throughout.
func (d *daemon) serve(signals *signals, listener net.Listener, follower *settings.Follower) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stateDir, address := d.host.StateDir(), listener.Addr().(*net.TCPAddr)
	if err := statedir.Address.Remove(stateDir); err != nil { // left by a host that was killed
		return err
	}
	access, err := issueTokens(stateDir, d.Token)
	if err != nil {
		return fmt.Errorf("writing the tokens: %w", err)
	}
	access.Loopback, access.Agent, access.Access = address.IP.IsLoopback(), d.agent, d.access
	access.Settings, access.Installer = d.status, installer{d, ctx}
	access.Approvals = d.history
	if d.database.Shared() {
		access.Fleet, access.FleetSecret = d.database.Values(), d.database.Secret
	}
	d.httpServer = &http.Server{
		Handler:           d.front.handler(server.New(d.host, access)),
		ConnState:         d.front.count,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          d.log.Warnings("HTTP server"),
	}
	if listener, err = d.secure(ctx, listener); err != nil {
		return fmt.Errorf("writing the address: %w", err)
	}
	serveErr := make(chan error, 1)
	d.tasks.Go(func() { serveErr <- d.httpServer.Serve(listener) })
	d.tasks.Go(func() { follower.Run(ctx, d.reconfigure) })

	if d.Strict {
		if err := d.requireCleanStart(signals.stopping); err != nil && signals.stopping.Err() == nil {
			return err
		}
	}
	if err := statedir.Address.Write(stateDir, dialable(address)); err != nil {
		return fmt.Errorf("writing the address: %w", err)
	}
	d.log.Logger().Info().Str("address", address.String()).Bool("tls", d.certificate != nil).Str("state_dir", stateDir).
		Strs("directories", d.initial.Directories()).Str("database", cmp.Or(d.database.Address(), "none")).Msg("listening")
	select {
	case <-signals.stopping.Done():
		d.leave(signals, serveErr)
		signals.hurry()
		d.log.Logger().Info().Msg("stopping: running calls finish first; a second signal forces it")
		return nil
	case err := <-serveErr:
		return fmt.Errorf("serving %s: %w", address, err)
	}
}

// stop closes the host before the listener, so that late callers are told
// `unavailable`, and followers of the journal see the plugins unload.
func (d *daemon) stop(forced context.Context) error {
	// Once the host is closed the folder, and its address, may be another host's.
	err := errors.Join(statedir.Address.Remove(d.host.StateDir()), d.agent.Close(forced), d.host.Close(forced))
	if d.httpServer != nil {
		ctx, cancel := context.WithTimeout(forced, shutdownTimeout)
		defer cancel()
		if d.httpServer.Shutdown(ctx) != nil {
			_ = d.httpServer.Close() // what is left are clients that neither send nor read
		}
	}
	d.tasks.Wait()
	if err != nil && forced.Err() != nil {
		return fmt.Errorf("forced to stop by a second signal: %w", err)
	}
	return err
}

func (d *daemon) requireCleanStart(ctx context.Context) error {
	if err := d.host.Settle(ctx); err != nil {
		return err
	}
	var failures []string
	for _, p := range d.host.Plugins() {
		switch {
		case p.State == "disabled":
		case p.Error != "":
			failures = append(failures, p.Name+": "+p.Error)
		case p.State == "failed" || p.State == "blocked":
			failures = append(failures, p.Name+": "+p.Reason)
		}
	}
	if failures != nil {
		return errors.New("--strict: not every plugin started\n" + strings.Join(failures, "\n"))
	}
	return d.host.Ready()
}

func (d *daemon) status() server.SettingsStatus {
	status := *d.settingsStatus.Load()
	if d.certificate != nil {
		status.Certificate = d.certificate.Problem()
	}
	return status
}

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
	if next.Admin.TLS.On() != d.initial.Admin.TLS.On() {
		needRestart = append(needRestart, "admin.tls")
	} else if d.certificate != nil {
		d.certificate.Use(next.Admin.TLS.Files())
	}
	if next.Database != d.initial.Database {
		needRestart = append(needRestart, "database")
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

// apply changes all or nothing: once the other parts have been checked, only the host can refuse.
func (d *daemon) apply(next settings.Settings) error {
	agentSettings, agentErr := next.Agent()
	accessSettings, accessErr := next.Access()
	if err := errors.Join(agentErr, accessErr); err != nil {
		return err
	}
	hostSettings := next.Host()
	if d.certificate != nil && !next.Admin.TLS.On() { // it serves until the restart
		hostSettings.PrivateFiles = []string{d.certificate.Files().Key}
	}
	if err := d.host.Configure(hostSettings); err != nil {
		return err
	}
	d.directories.Store(&hostSettings.Dirs)
	d.history.Configure(next.History.Limits())
	d.applyFleet(next)
	d.noteCallers(accessSettings)
	return errors.Join(d.access.Configure(accessSettings), d.agent.Configure(agentSettings))
}
