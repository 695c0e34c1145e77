// Package work is what every measured plugin does: it decodes an event of
// seven fields, changes one, and encodes it again.
package work

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Event is the payload of the measured hook.
type Event struct {
	ID      string   `json:"id"`
	Tool    string   `json:"tool"`
	User    string   `json:"user"`
	Attempt int      `json:"attempt"`
	Urgent  bool     `json:"urgent"`
	Tags    []string `json:"tags"`
	Text    string   `json:"text"`
}

// Change is the hook.
func (e *Event) Change() { e.Attempt++ }

// Do runs the hook over JSON.
func Do(payload []byte) ([]byte, error) {
	var event Event
	if err := json.Unmarshal(payload, &event); err != nil {
		return nil, err
	}
	event.Change()
	return json.Marshal(&event)
}

// Payload returns an event whose JSON has the given size.
func Payload(size int) []byte {
	event := Event{ID: "c-000042", Tool: "fs/read_file", User: "ada", Attempt: 1, Tags: []string{"files", "read"}}
	empty, _ := json.Marshal(event)
	event.Text = strings.Repeat("the quick brown fox ", size/20)[:size-len(empty)]
	payload, _ := json.Marshal(event)
	return payload
}

// Check returns an error unless result is what the hook makes of payload.
func Check(payload, result []byte) error {
	var got Event
	if err := json.Unmarshal(result, &got); err != nil {
		return err
	}
	encoded, _ := json.Marshal(got)
	if want, _ := Do(payload); string(encoded) != string(want) {
		return fmt.Errorf("the hook returned %.200s, and not %.200s", result, want)
	}
	return nil
}
