package oauth

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/manifest"
	"github.com/plughost/plughost/testdata/flaky"
)

func tracker() Server {
	return Server{Plugin: "Tracker", MCP: &manifest.MCP{URL: "https://tracker.example/mcp"}}
}

// A member is one host's store. It gets no wake-ups.
type member struct {
	*Store
	t    *testing.T
	line flaky.Line
}

// newMember returns a host that has not joined, with a sign-in unless its token is "".
func newMember(t *testing.T, token string) *member {
	time.Sleep(time.Second)
	m := &member{Store: NewStore(t.TempDir(), nil), t: t}
	t.Cleanup(m.Close)
	if token != "" {
		m.edit(func(g *grant) { g.take(tokens(token), tracker()); g.SignedIn = g.Changed })
	}
	return m
}

func tokens(name string) *oauth2.Token { return &oauth2.Token{AccessToken: name, RefreshToken: name} }

func (m *member) join(values fleet.Values) *member {
	m.line.To, m.line.Quiet = values, true
	m.Share(&m.line, func(func(string) bool) {})
	settle()
	return m
}

func settle() { time.Sleep(2*shareInterval + time.Millisecond) }

func (m *member) edit(change func(*grant)) {
	if _, err := m.update(context.Background(), tracker(), func(g *grant) error { change(g); return nil }); err != nil {
		m.t.Fatal(err)
	}
}

// renew replaces the token stale, as a client does. Spend stands for the issuer.
func (m *member) renew(stale string, spend func(refresh string) *oauth2.Token) error {
	wish := renewal{tracker(), func(g grant) bool { return g.Access != stale }, func(grant) bool { return true }}
	permit, release := m.permit(context.Background(), wish)
	defer release()
	_, err := m.update(context.Background(), tracker(), func(g *grant) (err error) {
		if wish.settled(*g) {
			return nil
		} else if err = permit(*g); err == nil {
			g.take(spend(g.Refresh), tracker())
		}
		return err
	})
	return err
}

func expectTokens(t *testing.T, want string, members ...*member) {
	t.Helper()
	settle()
	for i, m := range members {
		if g, _ := read(m.file(tracker())); g.Access != want {
			t.Errorf("host %d has the token %q, not %q", i, g.Access, want)
		}
	}
}

func expectRefusal(t *testing.T, err error, why string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), why) {
		t.Errorf("got %v, want %q", err, why)
	}
}

// rotator is an issuer that takes each refresh token once.
func rotator(t *testing.T) func(string) *oauth2.Token {
	var spent sync.Map
	return func(refresh string) *oauth2.Token {
		if _, twice := spent.LoadOrStore(refresh, true); twice {
			t.Errorf("%q was spent twice", refresh)
		}
		time.Sleep(time.Second)
		return tokens(refresh + "+")
	}
}

func TestWhatAJoiningHostBringsAlong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values := new(fleet.Memory)
		undated, other, older, first := newMember(t, ""), newMember(t, ""), newMember(t, "older"), newMember(t, "first")
		undated.edit(func(g *grant) { *g = grant{Access: "undated", Refresh: "undated"} })
		other.edit(func(g *grant) { g.Asked = &challenge{Lacking: []string{"write"}} })
		expectTokens(t, "undated", other.join(values), undated.join(values))
		if g, _ := read(undated.file(tracker())); g.Asked == nil || len(g.Asked.Lacking) != 1 {
			t.Errorf("what the server asked of another host is %v", g.Asked)
		}
		expectTokens(t, "first", first.join(values), older.join(values), undated, other)

		idle := newMember(t, "idle")
		first.renew("first", rotator(t))
		settle()
		expectTokens(t, "first+", idle.join(values), other)

		stale := newMember(t, "stale")
		older.line.Down.Store(true)
		_, err := older.Logout(t.Context(), "Tracker")
		expectRefusal(t, err, flaky.ErrDown.Error())
		if found, err := other.Logout(t.Context(), "Tracker"); !found || err != nil {
			t.Errorf("the sign-out gave %t, %v", found, err)
		}
		expectTokens(t, "first+", older)
		older.line.Down.Store(false)
		expectTokens(t, "", stale.join(values), first, older, other)
		if stored, _ := values.Get(t.Context(), sharedPrefix+"+tracker"); stored.Version == 0 || strings.Contains(string(stored.Data), "_token") {
			t.Errorf("the fleet holds %q", stored.Data)
		}
		expectTokens(t, "later", newMember(t, "later").join(values), first)
	})
}

func TestOneHostSpendsARefreshToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values, issuer := new(fleet.Memory), rotator(t)
		a, b, c := newMember(t, "t").join(values), newMember(t, "").join(values), newMember(t, "").join(values)
		var all sync.WaitGroup
		for _, m := range []*member{a, a, b, b, c} {
			all.Go(func() {
				if err := m.renew("t", issuer); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		expectTokens(t, "t+", a, b, c)

		outsider := &member{Store: NewStore(a.dir+"/..", nil)}
		expectRefusal(t, outsider.renew("t+", issuer), "only the hosts of a fleet")

		t.Log("an outage begins while the issuer answers, and ends last for the host that asked")
		a.renew("t+", func(refresh string) *oauth2.Token {
			a.line.Down.Store(true)
			time.Sleep(3 * time.Second)
			b.line.Down.Store(true)
			return issuer(refresh)
		})
		c.Close()
		time.Sleep(2 * abandonedAfter)
		expectRefusal(t, b.renew("t+", issuer), flaky.ErrDown.Error())
		b.line.Down.Store(false)
		expectRefusal(t, b.renew("t+", issuer), "another host")
		a.line.Down.Store(false)
		expectTokens(t, "t++", a, b)

		t.Log("a lease whose writing seemed to fail is given back")
		a.line.Deaf.Store(true)
		expectRefusal(t, a.renew("t++", issuer), flaky.ErrDown.Error())
		a.line.Deaf.Store(false)
		b.renew("t++", issuer)
		expectTokens(t, "t+++", a, b)

		t.Log("that of a host which is gone is taken over")
		a.permit(t.Context(), renewal{tracker(), func(grant) bool { return false }, func(grant) bool { return true }})
		a.line.Down.Store(true)
		expectRefusal(t, b.renew("t+++", issuer), "another host")
		time.Sleep(abandonedAfter)
		b.renew("t+++", issuer)
		expectTokens(t, "t++++", b)
	})
}

func TestATokenThatDoesNotRotateIsRenewedInAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		values, count := new(fleet.Memory), 0
		issuer := func(refresh string) *oauth2.Token {
			count++
			time.Sleep(time.Second)
			return &oauth2.Token{AccessToken: fmt.Sprint(count), RefreshToken: refresh}
		}
		a, b := newMember(t, "t").join(values), newMember(t, "").join(values)
		a.renew("t", issuer)
		settle()
		for _, m := range []*member{a, b} {
			m.line.Down.Store(true)
			if err := m.renew("1", issuer); err != nil {
				t.Error(err)
			}
		}
		a.line.Down.Store(false)
		b.line.Down.Store(false)
		expectTokens(t, "3", a, b)
	})
}
