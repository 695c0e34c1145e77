package protocol

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// Lines come out as they went in, or cut at the limit with their true end as the tail.
func FuzzReadLines(f *testing.F) {
	f.Add("a\r\n\n  \n" + strings.Repeat("long", 200) + "\nlast")
	f.Fuzz(func(t *testing.T, stream string) {
		const limit = 32
		var got, want []string
		ReadLines(iotest.HalfReader(strings.NewReader(stream)), limit, func(line, tail []byte) {
			got = append(got, string(line)+"|"+string(tail[max(0, len(tail)-8):]))
		})
		for line := range strings.Lines(stream) {
			if line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); len(line) > limit {
				want = append(want, line[:limit]+"|"+line[len(line)-8:])
			} else if strings.Trim(line, " \t\r") != "" {
				want = append(want, line+"|")
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
