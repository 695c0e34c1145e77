package replay_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/replay"
)

// noisy fills in a template anew for each run: NOW is a rising number, SOME a few
// words, and what stands between « and » is shuffled, with | between its parts.
func noisy(template string, r *rand.Rand, clock *int) version {
	return func(int) replay.Answer {
		*clock++
		text := strings.NewReplacer("NOW", fmt.Sprint(*clock), "SOME", strings.Repeat(fmt.Sprint(" w", *clock), 1+*clock%3)).Replace(template)
		if head, rest, ok := strings.Cut(text, "«"); ok {
			list, tail, _ := strings.Cut(rest, "»")
			parts := strings.Split(list, "|")
			separator, parts := parts[0], parts[1:]
			r.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
			text = head + strings.Join(parts, separator) + tail
		}
		return replay.Answer{Result: []byte(text)}
	}
}

func TestWhatCountsAsADifference(t *testing.T) {
	mcp := func(text, structured string) string {
		return fmt.Sprintf(`{"content":[{"type":"text","text":%q}],"structuredContent":%s}`, text, structured)
	}
	for _, c := range []struct{ name, old, next, want, noise string }{
		{name: "spelling", old: `{"a":1,"b":"é","c":1e3}`, next: ` { "c":1000.0, "\u0062":"\u00e9", "a":1.0 }`},
		{name: "no result", old: ``, next: `null`},
		{name: "big integers", old: `{"id":9007199254740992}`, next: `{"id":9007199254740993}`, want: `id: 9007199254740992 -> 9007199254740993`},
		{name: "whole answer", old: `1`, next: `"1"`, want: `: 1 -> "1"`},
		{name: "members", old: `{"a":null}`, next: `{"b c":false}`, want: `["b c"]:  -> false; a: null -> `},
		{name: "noise", old: `{"at":NOW,"total":1}`, next: `{"at":NOW,"total":2}`, want: `total: 1 -> 2`, noise: "at"},
		{name: "noise gone", old: `{"at":NOW}`, next: `{}`, want: `at: 1 -> `},
		{name: "noise retyped", old: `{"at":NOW}`, next: `{"at":"NOW"}`, want: `at: 1 -> "2"`},
		{name: "items", old: `{"lines":[{"tax":1},{"tax":2}]}`, next: `{"lines":[{"tax":1},{"tax":3}]}`, want: `lines[].tax: 2 -> 3`},
		{name: "swapped", old: `[{"id":1,"tax":1},{"id":2,"tax":2}]`, next: `[{"id":1,"tax":2},{"id":2,"tax":1}]`, want: `[].tax: 1 -> 2`},
		{name: "length", old: `{"l":[{"a":1},{"a":2}]}`, next: `{"l":[{"a":2}]}`, want: `l: [{"a":1},{"a":2}] -> [{"a":2}]`},
		{
			name: "order", old: `{"l":[{"a":1,"at":NOW},{"a":2}]}`, next: `{"l":[{"a":2},{"a":1,"at":NOW}]}`,
			want: `l: [{"a":1,"at":1},{"a":2}] -> [{"a":2},{"a":1,"at":2}]`, noise: "l[].at",
		},
		{name: "shuffled", old: `{"l":[«,|1|2|3|4|5»]}`, next: `{"l":[«,|1|2|3|4|5»]}`, noise: "l"},
		{
			name: "shuffled, noisy and wrong", want: `l[].tax: 3 -> 4`, noise: "l l[].at",
			old:  `{"l":[«,|{"id":1,"tax":1,"at":NOW}|{"id":2,"tax":2}|{"id":3,"tax":3}|{"id":4}»]}`,
			next: `{"l":[«,|{"id":1,"tax":1,"at":NOW}|{"id":2,"tax":2}|{"id":3,"tax":4}|{"id":4}»]}`,
		},
		{name: "shuffled lines", old: `{"t":"«\n|a NOW|b NOW|c NOW|d NOW»"}`, next: `{"t":"«\n|a NOW|b NOW|c NOW|d NOW»"}`, noise: "t"},
		{name: "map", old: `{"2026-01-01":1,"2026-01-02":2}`, next: `{"2026-01-01":3,"2026-01-02":4}`, want: `*: 1 -> 3`},
		{name: "fresh keys", old: `{"m":{"NOW":1}}`, next: `{"m":{"NOW":1}}`, noise: "m.*"},
		{name: "fresh keys gone", old: `{"m":{"NOW":1}}`, next: `{"m":{}}`, want: `m: {"1":1} -> {}`, noise: "m.*"},
		{name: "prose", old: `{"t":"Total 120 at 12:00:NOW"}`, next: `{"t":"Total 120 at 12:00:NOW"}`, noise: "t"},
		{name: "wrong prose", old: `"Total 120 at 12:00:NOW"`, next: `"Total 121 at 12:00:NOW"`, want: `: "Total 120 at 12:00:1" -> "Total 121 at 12:00:2"`},
		{name: "prose without spaces", old: `"合计120于NOW"`, next: `"合计121于NOW"`, want: `: "合计120于1" -> "合计121于2"`},
		{name: "ragged prose", old: `"Total 120SOME in all"`, next: `"Total 120SOME in all"`},
		{name: "ragged start", old: `"Total 120SOME"`, next: `"Total 121SOME"`, want: `: "Total 120 w1 w1" -> "Total 121 w2 w2 w2"`},
		{name: "ragged end", old: `"SOME is 120"`, next: `"SOME is 121"`, want: `: " w1 w1 is 120" -> " w2 w2 w2 is 121"`},
		{
			name: "JSON in text", old: mcp(`{"at": NOW, "total": 1}`, `{}`), next: mcp(`{"total":2,"at":NOW}`, `{}`),
			want: `content[].text.total: 1 -> 2`, noise: "content[].text.at",
		},
		{
			name: "text copy", old: mcp(`{"at":NOW,"total":1}`, `{"at":NOW,"total":1}`), next: mcp(`{"at":NOW,"total":2}`, `{"at":NOW,"total":2}`),
			want: `structuredContent.total: 1 -> 2`, noise: "structuredContent.at",
		},
		{name: "wrapped copy", old: mcp(`1`, `{"result":1}`), next: mcp(`2`, `{"result":2}`), want: `structuredContent.result: 1 -> 2`},
		{name: "no copy", old: mcp(`yes`, `{"n":1}`), next: mcp(`no`, `{"n":2}`), want: `content[].text: "yes" -> "no"; structuredContent.n: 1 -> 2`},
		{name: "secret value", old: `{"k":"s3cr3t-t0ken"}`, next: `{"k":"other"}`, want: `k: "[redacted]" -> "other"`},
		{name: "secret key", old: `{"s3cr3t-t0ken":1}`, next: `{"s3cr3t-t0ken":2}`, want: `*: {"[redacted]":1} -> {"[redacted]":2}`},
		{name: "secret noise", old: `{"s3cr3t-t0ken":NOW}`, next: `{"s3cr3t-t0ken":NOW}`, noise: "*"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, clock := rand.New(rand.NewPCG(1, 1)), 0
			f := compare(t, 3, noisy(c.old, r, &clock), noisy(c.next, r, &clock))
			same(t, told(f), c.want)
			same(t, strings.Join(f.Noise, " "), c.noise)
		})
	}
}

func TestAFieldIsPickedFromTheRedactedWhole(t *testing.T) {
	c := replay.NewComparison(func(_ *replay.Call, value json.RawMessage, isArgs bool) json.RawMessage {
		if isArgs {
			return []byte(`{"n":"[redacted]"}`)
		} else if strings.HasPrefix(string(value), `{"vault":`) {
			return []byte(`{"vault":"[redacted]"}`)
		}
		return value
	})
	add(t, c, 0, always(result(`{"vault":{"alice":"a"}}`)), always(result(`{"vault":{"alice":"b"}}`)))
	same(t, told(c.Findings()), `vault.*: "[redacted]" -> "[redacted]"`)
	same(t, string(c.Findings().Differences[0].Examples[0].Args), `{"n":"[redacted]"}`)
}

func TestALongValueIsCutAroundWhatDiffers(t *testing.T) {
	r, clock := rand.New(rand.NewPCG(1, 1)), 0
	for pad := range 12 { // wherever the cut falls
		filler := strings.Repeat("é s3cr3t-t0ken ", 100) + strings.Repeat(".", pad)
		text := `"at NOW\n` + filler + `\nat NOW ` + filler + " total %d " + filler + `"`
		example := compare(t, 1, noisy(fmt.Sprintf(text, 120), r, &clock), noisy(fmt.Sprintf(text, 121), r, &clock)).Differences[0].Examples[0]
		shown := string(example.New)
		if !json.Valid(example.New) || len(shown) > 320 || !strings.Contains(shown, "total 121") || strings.ContainsAny(shown, "3k\ufffd") {
			t.Fatal(shown)
		}
	}
}

func TestFindingsAreBounded(t *testing.T) {
	wide := func(value int) version {
		return func(n int) replay.Answer {
			var members []string
			for i := range 100 {
				members = append(members, fmt.Sprintf(`"%c%c%c":%d`, 'a'+n, 'a'+i/10, 'a'+i%10, value))
			}
			return result(`{%s}`, strings.Join(members, ","))
		}
	}
	f := compare(t, 5, wide(1), wide(2))
	same(t, len(f.Differences), 20)
	same(t, f.Differences[0].Summary, "`*` differs in 5 of 5 calls")
	same(t, len(f.Differences[0].Examples), 3)
}

func TestADifferenceIsFoundAtAnyDepth(t *testing.T) {
	r, clock := rand.New(rand.NewPCG(1, 1)), 0
	deep := strings.Repeat(`{"a":[`, 500) + `{"at":NOW,"total":%d}` + strings.Repeat(`]}`, 500)
	same(t, told(compare(t, 1, noisy(fmt.Sprintf(deep, 1), r, &clock), noisy(fmt.Sprintf(deep, 1), r, &clock))), "")
	same(t, len(compare(t, 1, noisy(fmt.Sprintf(deep, 1), r, &clock), noisy(fmt.Sprintf(deep, 2), r, &clock)).Differences), 1)
}

// An answer is the same as itself, and whatever is shown of two is JSON.
func FuzzAnswers(f *testing.F) {
	f.Add(`{"a":[1,{"b":"x y\nz"}],"a":"[1, 2]"}`, `{"a":"[2,1.0]","":{}}`)
	f.Add(`not JSON`, "\"\xff\"")
	f.Fuzz(func(t *testing.T, a, b string) {
		old, next := always(result("%s", a)), always(result("%s", b))
		same(t, told(compare(t, 1, old, old)), "")
		for _, found := range []replay.Findings{compare(t, 1, old, next), compare(t, 1, inTurn(old(0), next(0)), always(result(`[]`)))} {
			if _, err := json.Marshal(found); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// One round of a result that has noise throughout.
func BenchmarkLargeResults(b *testing.B) {
	for _, size := range []int{1 << 20, 10 << 20} {
		repeat := func(part string) string { return strings.Repeat(part, size/len(part)) }
		for name, template := range map[string]string{
			"records": `[` + repeat(`{"id":12345,"name":"a name of some length","at":NOW},`) + `0]`,
			"prose":   `"` + repeat(`Some words of a line, written at NOW\n`) + `"`,
			"deep":    strings.Repeat(`[0,`, 4000) + repeat(`"some text",`) + "NOW" + strings.Repeat(`]`, 4000),
		} {
			b.Run(fmt.Sprintf("%s/%dMB", name, size>>20), func(b *testing.B) {
				v := noisy(template, nil, new(int))
				first, second, third := v(0), v(0), v(0)
				for b.Loop() {
					compare(b, 1, inTurn(first, third), always(second))
				}
			})
		}
	}
}
