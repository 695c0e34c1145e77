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
	question, result := chat.Message("user", "?"), chat.Message("tool", strings.Repeat("x", 400<<10))
	store.Save("long", []json.RawMessage{question, result, result, question, result})
	if kept := store.Load("long"); len(kept) != 2 {
		t.Errorf("kept %d messages, want the last turn whole", len(kept))
	}
	for i := range 500 {
		store.Save(fmt.Sprint(i), []json.RawMessage{question})
	}
	if store.Load("long") != nil || store.Load("0") == nil {
		t.Error("want only the oldest session forgotten")
	}
}
