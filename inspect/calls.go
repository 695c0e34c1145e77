package inspect

import "time"

// HookInfo describes one hook of a chain.
type HookInfo struct {
	Plugin    string   `json:"plugin"`
	Version   string   `json:"version"`
	Priority  int      `json:"priority"`
	Guard     bool     `json:"guard"`
	Tools     []string `json:"tools,omitempty"`
	OnFailure string   `json:"on_failure"`
	// Kinds are the kinds of call that it sees, if not just tools.
	Kinds []string `json:"kinds,omitempty"`
}

// TraceEntry is one run of one hook.
type TraceEntry struct {
	Plugin  string `json:"plugin"`
	Version string `json:"version"`
	Event   string `json:"event"`
	// Outcome is "passed", "changed", "answered", "retry", or an error's code.
	Outcome    string  `json:"outcome"`
	DurationMS float64 `json:"duration_ms"`
}

// Usage is how one tool, skill or other offer has fared since the host started.
type Usage struct {
	Kind  string `json:"kind"` // "tool", "skill", "model" or "slot"
	Name  string `json:"name"`
	Calls int64  `json:"calls"`
	// Failures counts the calls that ended in any error but a denial. It includes Timeouts.
	Failures int64 `json:"failures"`
	Timeouts int64 `json:"timeouts"`
	// The percentiles are rounded up, by at most a fifth.
	P50MS     float64 `json:"p50_ms"`
	P95MS     float64 `json:"p95_ms"`
	TimeoutMS float64 `json:"timeout_ms"`
	// SuggestedTimeoutMS is the 95th percentile plus 30%.
	SuggestedTimeoutMS float64   `json:"suggested_timeout_ms"`
	Latency            Histogram `json:"-"`
}

// Histogram is a distribution of durations.
type Histogram struct {
	Count int64
	Sum   time.Duration
	// Buckets gives, for a bound in seconds, how many durations were at most
	// that long. It is nil if Count is 0.
	Buckets map[float64]uint64
}
