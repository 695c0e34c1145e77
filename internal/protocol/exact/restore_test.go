package exact

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func restored(name string, sent, returned []byte) []byte {
	d, _ := LanguageNamed(name)
	o := newOriginals(d)
	o.add(sent)
	text, _ := o.restore(returned, sent)
	return text
}

// Whatever is put back, a reader of float64 finds what the plugin returned.
func FuzzRestoreChangesNothingThatAPluginCanSee(f *testing.F) {
	f.Add(`{"a":"secret","a":"x","b":[1.0,{"c":1234567890123456789}]}`, `{"b":[{"c":1234567890123456800},1],"a":"x"}`)
	f.Add(` [ 9007199254740993 , 9007199254740992, [ ] ] `, `[[],9007199254740992,{}, 9007199254740992]`)
	f.Add(`{"2":-0,"1":"\u00e9","":null}`, `{"":{"1":"é","2":0},"1":"é","2":0}`)
	f.Fuzz(func(t *testing.T, sent, returned string) {
		var want, got any
		if json.Unmarshal([]byte(sent), new(any)) != nil || json.Unmarshal([]byte(returned), &want) != nil {
			t.Skip()
		}
		for _, dialect := range []string{"", "javascript", "python"} {
			text := restored(dialect, []byte(sent), []byte(returned))
			if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q: %s became %s: %v", dialect, returned, text, err)
			}
		}
	})
}

func TestAMemberThatAHookNeverSawDoesNotComeBack(t *testing.T) {
	got := restored("javascript", []byte(`{"r":{"a":"secret","a":"x"}}`), []byte(`{"r":{"a":"x"},"copy":{"a":"x"}}`))
	if strings.Contains(string(got), "secret") {
		t.Errorf("got %s", got)
	}
}

func TestALongNumberIsRestoredAtAnyDepth(t *testing.T) {
	nest := func(number string) []byte {
		return []byte(strings.Repeat(`{"a":[`, 2000) + number + strings.Repeat("]}", 2000))
	}
	if got := restored("", nest("1234567890123456789"), nest("1234567890123456800")); string(got) != string(nest("1234567890123456789")) {
		t.Error("it was not")
	}
}

func BenchmarkRestore(b *testing.B) {
	records := func(n int, id string) []byte {
		var items []string
		for i := range n {
			items = append(items, fmt.Sprintf(`{"id":%s,"name":"item %d","price":%d.5}`, id, i, i))
		}
		return []byte(`{"args":{"items":[` + strings.Join(items, ",") + `]}}`)
	}
	deep := []byte(strings.Repeat("[", 5000) + strings.Repeat("1,", 2<<20) + "1" + strings.Repeat("]", 5000))
	for name, pair := range map[string][2][]byte{
		"1 record":       {records(1, "1234567890123456789"), records(1, "1234567890123456800")},
		"100000 records": {records(100_000, "1234567890123456789"), records(100_000, "1234567890123456800")},
		"deep":           {deep, deep},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(pair[0])))
			for b.Loop() {
				restored("javascript", pair[0], pair[1])
			}
		})
	}
}
