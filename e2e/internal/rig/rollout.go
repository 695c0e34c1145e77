package rig

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Candidate is what the API says of a version that is being rolled out.
type Candidate struct {
	Version, Digest, Stage, Reason string
	Share, Compared                int
	Noise                          []string
	Differences                    []struct {
		Tool, Field, Summary string
		Examples             []struct{ Args, Old, New json.RawMessage }
	}
	Old, New struct{ Calls, Faults int }
}

// AtStage waits until this version is a plugin's candidate, at a stage and with a reason that has all these parts.
func (h *Host) AtStage(name, version, stage string, parts ...string) Candidate {
	h.t.Helper()
	return *h.Await(name, fmt.Sprintf("has the candidate %s, %s %q", version, stage, parts), func(s Status) bool {
		c := s.Candidate
		for _, part := range parts {
			if c != nil && !strings.Contains(c.Reason, part) {
				return false
			}
		}
		return c != nil && c.Version == version && c.Stage == stage
	}).Candidate
}

// Dropped waits until a plugin is pinned for a reason that has all these parts, and has no candidate.
func (h *Host) Dropped(name string, parts ...string) Status {
	h.t.Helper()
	status := h.Await(name, "has dropped its candidate", func(s Status) bool { return s.Pinned && s.Candidate == nil })
	Contains(h.t, status.Pin.Reason, append(parts, "was dropped")...)
	return status
}

// Tax returns a probe with two more tools. The read-only `total` adds a fifth to an
// amount, and tells the time. `charge` says which version ran. Redefining `rate(amount)` changes both.
func Tax(version string) Plugin {
	return Plugin{Name: "tax", Version: version, Tools: []M{{"name": "total", "read_only": true}, {"name": "charge"}}, Code: `
import itertools, uuid
numbers = itertools.count(1)
def rate(amount): return 0.2
def total(ctx, args): return {"total": round(args["amount"] * (1 + rate(args["amount"])), 2), "at": time.time(), "id": str(uuid.uuid4())}
def charge(ctx, args): return {"version": VERSION, "rate": rate(1)}`}
}

// WrongOver1000 is code for [Tax].
const WrongOver1000 = "def rate(amount): return 0.25 if amount > 1000 else 0.2"

// CheckTotal calls `total` of [Tax], and returns an error unless the answer is right. One amount in 20 is over 1,000.
func (h *Host) CheckTotal(n int) error {
	amount := 5 * (n%200 + 1)
	if n%20 == 0 {
		amount += 1000
	}
	var body struct{ Result struct{ Total float64 } }
	reply := h.Call("tax/total", M{"amount": amount})
	if reply.Status != http.StatusOK || json.Unmarshal([]byte(reply.Body), &body) != nil || body.Result.Total != float64(amount*6/5) {
		return fmt.Errorf("the total of %d is wrong: %v", amount, reply)
	}
	return nil
}

// String shows it whole in the message of a test that fails.
func (c Candidate) String() string {
	text, _ := json.Marshal(c)
	return string(text)
}
