// Package timespan reads lengths of time that may have days, such as 30d or 1d12h.
package timespan

import (
	"strings"
	"time"
)

// Parse is time.ParseDuration with a leading number of days. It refuses what is negative.
func Parse(text string) (length time.Duration, ok bool) {
	const longest = 100 * 365 * 24 * time.Hour
	if days, rest, found := strings.Cut(text, "d"); found {
		hours, err := time.ParseDuration(days + "h")
		if err != nil || strings.Trim(days, "0123456789.") != "" {
			return 0, false
		}
		if length, text = 24*min(hours, longest/24), rest; rest == "" {
			return length, true
		}
	}
	more, err := time.ParseDuration(text)
	return length + min(more, longest), err == nil && more >= 0
}
