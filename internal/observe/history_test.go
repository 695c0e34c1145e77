package observe

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/plughost/plughost/inspect"
)

type toolsCalled []string

func (t *toolsCalled) AddCall(c inspect.CallRecord)                  { *t = append(*t, c.Tool) }
func (t *toolsCalled) BeginCall(context.Context, inspect.CallRecord) {}

func TestPlumbingIsRecordedOnlyIfItFails(t *testing.T) {
	var got toolsCalled
	o := New(&Recorder{Calls: &got})
	for _, kind := range []string{"tool", "can_handle", "skill", "slot", "completion", "model"} {
		o.Call(Call{Kind: kind, Name: kind, Version: "1.0.0"})
	}
	o.Call(Call{Kind: "slot", Name: "broken slot", Version: "1.0.0", Err: errors.New("no")})
	o.Call(Call{Kind: "can_handle", Name: "optional", Err: errors.New("no such handler"), Outcome: "not_found"})
	if want := (toolsCalled{"tool", "skill", "model", "broken slot"}); !slices.Equal(got, want) {
		t.Errorf("recorded %q, want %q", got, want)
	}
}
