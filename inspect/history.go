package inspect

import (
	"path"
	"slices"
	"strings"
	"time"
)

// CallRecord is what the history keeps of a call. It has no arguments, result or error text.
type CallRecord struct {
	// ID is the call_id that hooks saw.
	ID string `json:"id"`
	// Time is when the call ended.
	Time   time.Time `json:"time"`
	Caller string    `json:"caller"`
	// Tool is "plugin/name", or as the caller gave it if nothing was found.
	Tool string `json:"tool"`
	Kind string `json:"kind"`
	// Source is the door, or "plugin:NAME" for a call that a plugin made.
	Source  string `json:"source"`
	Version string `json:"version"`
	// Outcome is "ok", "canceled", an error's code, or [UnknownOutcome].
	Outcome    string  `json:"outcome"`
	DurationMS float64 `json:"duration_ms"`
	ApprovedBy string  `json:"approved_by"`
	// Host names the host that served the call. It is empty outside a fleet.
	Host string `json:"host,omitempty"`
}

// UnknownOutcome is that of an approved call whose end the host did not live to record.
const UnknownOutcome = "unknown"

// Period is the time from Since up to, but without, Until. An end that is zero is open.
type Period struct{ Since, Until time.Time }

// Has reports whether t lies in the period.
func (p Period) Has(t time.Time) bool {
	return !t.Before(p.Since) && (p.Until.IsZero() || t.Before(p.Until))
}

// Paging picks a page of what a query matches. A page lists the oldest first.
type Paging struct {
	// After is the Next of an earlier page, and Before its Previous. Zero is neither.
	After, Before int64
	// Limit is the size of the page. Zero, like all above it, means [MaxPage].
	Limit int
	// Newest takes the page from the end.
	Newest bool
}

// MaxPage is the size of the largest page.
const MaxPage = 10_000

// Cursors lead on from a page. Each is zero if nothing more lies in the direction of the paging.
type Cursors struct {
	Next     int64 `json:"next,omitempty,string"`
	Previous int64 `json:"previous,omitempty,string"`
}

// CallQuery selects records of calls. A field that is empty selects all.
type CallQuery struct {
	Host   string
	Caller string
	// Tool is a name or a glob. One without a slash stands for that tool of any plugin.
	Tool     string
	Outcomes []string
	Period
	Paging
}

// HasTool reports whether the query selects the tool of this name.
func (q CallQuery) HasTool(name string) bool {
	if q.Tool == "" || q.Tool == name {
		return true
	}
	if !strings.Contains(q.Tool, "/") {
		name = name[strings.LastIndex(name, "/")+1:]
	}
	matches, _ := path.Match(q.Tool, name)
	return matches
}

// CallPage is one page of records.
type CallPage struct {
	Calls []CallRecord `json:"calls"`
	Cursors
	// Unwritten counts the latest calls that no page can show, for as long as the history cannot be written.
	Unwritten int64 `json:"unwritten,omitempty"`
	// Partial says why this is not the answer for the whole fleet, if it is not.
	Partial string `json:"partial,omitempty"`
}

// CallSummary counts calls in steps of time.
type CallSummary struct {
	StepMS  int64        `json:"step_ms"`
	Buckets []CallBucket `json:"buckets"`
	// Partial is as in [CallPage].
	Partial string `json:"partial,omitempty"`
}

// CallBucket covers the calls that ended in the step that begins at Time.
type CallBucket struct {
	Time  time.Time `json:"time"`
	Calls int64     `json:"calls"`
	// Errors counts those whose outcome is not "ok".
	Errors int64 `json:"errors"`
	// The percentiles are rounded up, by at most a sixteenth.
	P50MS float64 `json:"p50_ms"`
	P95MS float64 `json:"p95_ms"`
}

// JournalQuery selects entries of the journal. A field that is empty selects all.
type JournalQuery struct {
	Host   string
	Plugin string
	// Search has words that must all occur in an entry, in any field and any case.
	Search   string
	Outcomes []string
	Period
	Paging
}

// Has reports whether the query, apart from its paging, selects an entry.
func (q JournalQuery) Has(e JournalEntry) bool {
	if q.Host != "" && e.Host != q.Host || q.Plugin != "" && e.Plugin != q.Plugin ||
		len(q.Outcomes) > 0 && !slices.Contains(q.Outcomes, e.Outcome) || !q.Period.Has(e.Time) {
		return false
	}
	if q.Search == "" {
		return true
	}
	text := strings.ToLower(strings.Join([]string{e.Plugin, e.Version, e.State, e.Reason, e.By, e.Outcome, e.Host}, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(q.Search)), func(word string) bool { return !strings.Contains(text, word) })
}

// JournalPage is one page of the journal.
type JournalPage struct {
	Entries []JournalEntry `json:"entries"`
	Cursors
	// Partial is as in [CallPage].
	Partial string `json:"partial,omitempty"`
}
