package history_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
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
	store.Save("", "long", turns)
	if kept := load(&store, "long"); len(kept) != 20 || string(kept[0]) != string(question) || string(kept[1]) != string(result) {
		t.Errorf("kept %d messages, want the last ten turns whole", len(kept))
	}
	for i := range 500 {
		store.Save("", fmt.Sprint(i), []json.RawMessage{question})
	}
	if load(&store, "long") != nil || load(&store, "0") == nil {
		t.Error("want only the oldest session forgotten")
	}
}

func TestEarlierLongTurnsAreShortenedBeforeAnyIsForgotten(t *testing.T) {
	var store history.Store
	first, long := chat.Message("user", "first"), chat.Message("user", strings.Repeat("x", 400<<10))
	store.Save("", "a", []json.RawMessage{first, long, long, long})
	kept := load(&store, "a")
	if len(kept) != 4 || history.Size(kept) > 1<<20 || string(kept[0]) != string(first) || string(kept[3]) != string(long) {
		t.Errorf("kept %d messages of %d bytes, want all, and the last whole", len(kept), history.Size(kept))
	}
}

func TestFitLeavesMessagesThatAModelAccepts(t *testing.T) {
	type object = map[string]any
	const limit = 4000
	long, question, answer := strings.Repeat("é", limit), chat.Message("user", "?"), chat.Message("assistant", "!")
	call := object{"role": "assistant", "tool_calls": []object{{"id": "c1", "function": object{"name": "f", "arguments": `{"text":"` + long + `"}`}}}}
	image := []object{{"type": "text", "text": "look"}, {"type": "image_url", "image_url": object{"url": long}}}
	results := func(n, size int) []json.RawMessage {
		return slices.Concat([]json.RawMessage{question}, slices.Repeat([]json.RawMessage{chat.Message("tool", long[:size])}, n), []json.RawMessage{answer})
	}
	for name, test := range map[string]struct {
		turn     []json.RawMessage
		messages int
		want     string
	}{
		"a question":        {[]json.RawMessage{chat.Message("user", "a"+long), answer}, 2, `éé\n[shortened]"`},
		"an answer":         {[]json.RawMessage{question, chat.Message("assistant", long)}, 2, `éé\n[shortened]"`},
		"arguments":         {[]json.RawMessage{question, chat.Encode(call)}, 2, `[shortened]\"}","name":"f"},"id":"c1"`},
		"an image":          {[]json.RawMessage{chat.Message("user", image)}, 1, `"look","type":"text"},{"text":"[an attachment was left out]"`},
		"several results":   {results(5, 1200), 7, `éé\n[shortened]"`},
		"countless results": {results(100, 100), 2, string(answer)},
	} {
		fitted := history.Fit(test.turn, limit)
		text := string(chat.Encode(fitted))
		if len(fitted) != test.messages || history.Size(fitted) > limit || !strings.Contains(text, test.want) || strings.Contains(text, `\ufffd`) {
			t.Errorf("%s: got %s", name, text)
		}
	}
}

func TestABusyOwnerPushesOutOnlyItsOwnSessions(t *testing.T) {
	var store history.Store
	turn := []json.RawMessage{json.RawMessage(`{"role": "user", "content": "hi"}`)}
	store.Save("ann", "hers", turn)
	for i := range 600 {
		store.Save("bob", fmt.Sprint(i), turn)
	}
	if load(&store, "hers") == nil || load(&store, "0") != nil {
		t.Error("the wrong session was forgotten")
	}
}

func load(store *history.Store, session string) []json.RawMessage {
	messages, _ := store.Load(context.Background(), "", session)
	return messages
}
