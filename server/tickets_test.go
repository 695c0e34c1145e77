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
		holder, life := tickets.find(ticket)
		if stranger, _ := tickets.find(""); holder != admin || stranger != nil {
			t.Error("the ticket, and only it, should be valid")
		}
		time.Sleep(time.Until(expires))
		synctest.Wait()
		if holder, _ := tickets.find(ticket); holder != nil || life.Err() == nil || tickets.spend(ticket) != nil {
			t.Error("the ticket outlived its time")
		}
	})
}
