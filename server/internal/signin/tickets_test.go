package signin_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/server/internal/signin"
)

func TestATicketHoldsUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tickets := signin.NewTickets(time.Minute)
		ticket, expires := tickets.Issue()
		time.Sleep(time.Minute - time.Second)
		if !tickets.Valid(ticket) || tickets.Valid("") {
			t.Error("the ticket, and only it, should be valid")
		}
		time.Sleep(time.Until(expires))
		if tickets.Valid(ticket) || tickets.Spend(ticket) {
			t.Error("the ticket outlived its time")
		}
	})
}
