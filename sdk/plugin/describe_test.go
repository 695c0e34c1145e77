package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/plughost/plughost/internal/protocol"
)

func typedOf[In, Out any]() Func {
	return Typed(func(context.Context, Call, In) (*Out, error) { panic("describing must not call it") })
}

func TestSchemasComeFromTypes(t *testing.T) {
	type Base struct{ ID uint }
	type tree struct {
		Kids []*tree `json:"kids,omitempty"`
	}
	type note struct {
		*Base
		When   time.Time  `json:"when" description:"In UTC."`
		Size   *int       `json:"size" enum:"1, 2"`
		Big    int64      `json:"big,string,omitempty"`
		From   netip.Addr `json:"from,omitempty"`
		hidden chan int
	}
	const members = `"when":{"description":"In UTC.","format":"date-time","type":"string"},"size":{"enum":[1,2,null],"type":["integer","null"]},` +
		`"big":{"type":"string"},"from":{"type":"string"}}`
	_ = note{}.hidden
	for _, test := range []struct {
		f      Func
		listed []string
		want   string
	}{
		{typedOf[note, struct{}](), nil, `"parameters":{"additionalProperties":false,"properties":{"id":{"minimum":0,"type":"integer"},` + members + `,"required":["when"],"type":"object"}}]`},
		{typedOf[any, note](), nil, `"t","returns":{"properties":{"id":{"minimum":0,"type":"integer"},` + members + `,"required":["when","size"],"type":"object"}}]`},
		{typedOf[any, []byte](), nil, `"returns":{"contentEncoding":"base64","type":["string","null"]}`},
		{typedOf[any, tree](), nil, `{"$defs":{"type1":{"properties":{"kids":{"items":{"anyOf":[{"$ref":"#/$defs/type1"},{"type":"null"}]}`},
		{typedOf[struct{ C chan int }, any](), nil, `the arguments of the tool "t" cannot be described: the field C`},
		{typedOf[struct{ URL, Url int }, any](), nil, `would be "url"`},
		{typedOf[[]int, any](), nil, `they need a struct or a map`},
		{Describe(Tool{Name: "other"}, typedOf[any, any]()), nil, `leave Name out`},
		{func(context.Context, Call, json.RawMessage) (json.RawMessage, error) { panic("nor this") }, nil, ` [] <nil>`},

		// What a manifest lists promises no more than before, and what it leaves out stays out.
		{typedOf[struct{ N int }, int](), []string{"t"}, `[{"name":"t","parameters":{"properties":{"n":{"type":"integer"}},"type":"object"}}] [] <nil>`},
		{typedOf[struct{ C chan int }, any](), []string{"t"}, ` [] <nil>`},
		{typedOf[any, any](), []string{"other"}, ` [the tool "t" is not offered`},
	} {
		bound, err := Plugin{Tools: map[string]Func{"t": test.f}}.Bind(protocol.Hello{Tools: test.listed})
		if got := fmt.Sprintf("%s %v %v", bound.Tools, bound.Warnings, err); !strings.Contains(got, test.want) {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}
