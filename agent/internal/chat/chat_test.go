package chat_test

import (
	"testing"

	"github.com/plughost/plughost/agent/internal/chat"
)

func TestAResponseThatHooksCouldReadOtherwiseIsRefused(t *testing.T) {
	call := func(function string) string {
		return `{"choices": [{"message": {"tool_calls": [{"function": ` + function + `}]}}]}`
	}
	reply, err := chat.Read([]byte(call(`{"name": "a", "arguments": "{\"n\": 1}"}`)))
	if err != nil || reply.Calls[0].Name != "a" || string(reply.Calls[0].Args) != `{"n": 1}` {
		t.Fatalf("got %+v, %v", reply, err)
	}
	for _, response := range []string{
		`{"choices": [{"message": {}}], "Choices": []}`,
		`{"choices": [{"message": {}, "MESSAGE": {}}]}`,
		call(`{"name": "a", "Name": "b"}`),
		call(`{"name": "a", "Arguments": "{}"}`),
	} {
		if _, err := chat.Read([]byte(response)); err == nil {
			t.Errorf("%s was read", response)
		}
	}
}
