package mcpclient

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestClientsThatLeaveWithoutClosingAreBounded(t *testing.T) {
	t.Parallel()
	h := rig.Start(t)
	goroutines := func() int {
		count, err := strconv.Atoi(regexp.MustCompile(`(?m)^go_goroutines (\d+)`).FindStringSubmatch(h.Do("GET", "/metrics", nil).Body)[1])
		must(t, err)
		return count
	}
	ping := func(session string) int { return post(t, h, message("ping", M{}), "Mcp-Session-Id", session).status }
	listener := post(t, h, hello).session
	defer send(t, h, "GET", "", "Mcp-Session-Id", listener).Body.Close()
	before := goroutines()

	var sessions []string
	for range 200 {
		session := post(t, h, hello).session
		send(t, h, "GET", "", "Mcp-Session-Id", session).Body.Close()
		sessions = append(sessions, session)

		body, headers := stateless("subscriptions/listen", M{"notifications": M{"toolsListChanged": true}})
		send(t, h, "POST", body, headers...).Body.Close()
	}
	const kept, slack = 100, 10
	h.Until("one goroutine is left for each session that is kept", func() bool { return goroutines() <= before+kept+slack })
	rig.Equal(t, "the first to leave", ping(sessions[0]), 404)
	rig.Equal(t, "the last to leave", ping(sessions[199]), 200)
	rig.Equal(t, "one that still listens", ping(listener), 200)
}
