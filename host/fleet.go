package host

import (
	"context"

	"github.com/plughost/plughost/hotreload"
	"github.com/plughost/plughost/inspect"
	"github.com/plughost/plughost/loader"
)

// An Upload is a plugin's folder, packed for [Host.Deploy].
type Upload struct {
	Name string
	// Digest is that of the version, which the host checks.
	Digest string
	// Config is config.json as written, or nil. Archive has the other files.
	Config, Archive []byte
}

// MaxUpload is the most bytes that an Archive may have.
const MaxUpload = loader.MaxUpload

// Pack reads the plugin in dir, without litter and package folders. It needs no host.
func Pack(dir string) (Upload, error) {
	upload, err := loader.Pack(dir)
	return Upload(upload), err
}

// DeployOptions are the options of [Host.Deploy].
type DeployOptions struct {
	// Force is as in [ReloadOptions], on every host. It also deploys files that a rollback has rejected.
	Force bool
	// ReplaceConfig drops the settings that were edited through a host. Otherwise they
	// stay, unless the upload's config.json has changed the same ones.
	ReplaceConfig bool
	// Wait goes on until each rollout has ended or is held, however long its canary waits for calls.
	Wait bool
	// Progress, if set, is told how far each host has got, on the goroutine that called Deploy.
	Progress func(inspect.Progress)
}

// Deploy has plugins serve on every host that shares [Options.Fleet], in the place of any folders of
// their names. This host proves them first, and the fleet takes all or none. If ctx ends during
// the proof, the deployment is called off. The result says how each host has fared.
//
// From then on a reload, a rollback, an edit of the config, and the enabling or disabling of
// such a plugin hold on every host, and return once those that are alive have followed.
func (h *Host) Deploy(ctx context.Context, uploads []Upload, options DeployOptions) (inspect.Deployment, error) {
	packed := make([]loader.Upload, len(uploads))
	for i, upload := range uploads {
		packed[i] = loader.Upload(upload)
	}
	return h.reconciler.Deploy(ctx, packed, hotreload.DeployOptions(options))
}

// Undeploy takes a deployed plugin off every host, with its stack and config. Its data stays.
func (h *Host) Undeploy(ctx context.Context, name string) error {
	return h.reconciler.Undeploy(ctx, name)
}

// Hosts returns what each host of the fleet serves. With an error it still has this one.
func (h *Host) Hosts(ctx context.Context) ([]inspect.Host, error) { return h.reconciler.Hosts(ctx) }

// Standing returns what this host tells the fleet of itself, without its ID and name. It makes no query.
func (h *Host) Standing() inspect.Host { return h.reconciler.Standing() }

// InFleet reports whether other hosts may share [Options.Fleet].
func (h *Host) InFleet() bool { return h.reconciler.InFleet() }

// FleetErr says why the fleet's changes do not reach this host at present, or returns nil.
func (h *Host) FleetErr() error { return h.reconciler.FleetErr() }

// Leave makes [Host.Ready] fail for good, and tells the fleet not to wait for this host.
// It serves on, so that a load balancer has time to notice before [Host.Close].
func (h *Host) Leave() { h.reconciler.Leave() }
