package settings

import (
	"testing"
	"time"
)

func TestLimitsOfTheHistory(t *testing.T) {
	const day, refused = 24 * time.Hour, 0
	for text, want := range map[string]time.Duration{
		"30d": 30 * day, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour, "90m": 90 * time.Minute, "99999d": 36500 * day,
		"30": refused, "0": refused, "d": refused, "-1d": refused, "1d-1h": refused, "1h2d": refused, "30 days": refused, "10ms": refused,
	} {
		var got Age
		if err := got.UnmarshalText([]byte(text)); time.Duration(got) != want || (err != nil) != (want == refused) {
			t.Errorf("keep: %s gives %s, %v", text, time.Duration(got), err)
		}
	}
	for text, want := range map[string]Size{
		"4MB": 4 << 20, "500 mb": 500 << 20, "1.5GiB": 3 << 29, "2Gi": 2 << 30, "1T": 1 << 40,
		"100": refused, "3MB": refused, "-1GB": refused, "GB": refused, "99999999999TB": refused,
	} {
		var got Size
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == refused) {
			t.Errorf("max_size: %s gives %d, %v", text, got, err)
		}
	}
}
