package history_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/agent/internal/history"
)

func TestTheStoreIsBounded(t *testing.T) {
	var store history.Store
	question, result := chat.Message("user", "?"), chat.Message("tool", strings.Repeat("x", 100<<10))
	var turns []json.RawMessage
	for range 12 {
		turns = append(turns, question, result)
	}
	store.Save("long", turns)
	if kept := store.Load("long"); len(kept) != 20 || string(kept[0]) != string(question) || string(kept[1]) != string(result) {
		t.Errorf("kept %d messages, want the last ten turns whole", len(kept))
	}
	for i := range 500 {
		store.Save(fmt.Sprint(i), []json.RawMessage{question})
	}
	if store.Load("long") != nil || store.Load("0") == nil {
		t.Error("want only the oldest session forgotten")
	}
}
