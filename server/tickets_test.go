package server

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestATicketHoldsUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tickets := newTickets(time.Minute)
		ticket, expires := tickets.issue()
		time.Sleep(time.Minute - time.Second)
		if !tickets.valid(ticket) || tickets.valid("") {
			t.Error("the ticket, and only it, should be valid")
		}
		time.Sleep(time.Until(expires))
		if tickets.valid(ticket) || tickets.spend(ticket) {
			t.Error("the ticket outlived its time")
		}
	})
}
