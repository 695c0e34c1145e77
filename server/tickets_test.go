package server

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/server/internal/access"
)

func TestATicketHoldsUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tickets := newTickets(time.Minute)
		admin := access.NewTable().ByName("admin")
		ticket, expires := tickets.issue(admin)
		time.Sleep(time.Minute - time.Second)
		if tickets.holder(ticket) != admin || tickets.holder("") != nil {
			t.Error("the ticket, and only it, should be valid")
		}
		time.Sleep(time.Until(expires))
		if tickets.holder(ticket) != nil || tickets.spend(ticket) != nil {
			t.Error("the ticket outlived its time")
		}
	})
}
