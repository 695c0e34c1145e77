package daemon

import (
	"github.com/plughost/plughost/cmd/plughost/internal/history"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server"
)

// A keeper keeps the history and the approvals.
type keeper interface {
	host.History
	server.ApprovalStore
	Configure(history.Limits)
}

func (d *daemon) newHistory() keeper {
	own := history.New(d.initial.History.Limits(), d.log.Logger)
	if d.database.Shared() {
		return history.Share(own, d.database)
	}
	return own
}
