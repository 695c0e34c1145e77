package history

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/plughost/plughost/agent/internal/chat"
)

// mark ends a text that was cut, so that a model knows there was more.
const mark = "\n[shortened]"

// minText is the least that is left of a text. Ids and names are shorter.
const minText = 256

// Fit shortens the longest messages of a turn until it has at most limit bytes.
// If that is not enough, it keeps only the first and the last: the question and
// its answer.
func Fit(turn []json.RawMessage, limit int) []json.RawMessage {
	fitted := turn
	for longest := limit / 2; Size(fitted) > limit && longest >= minText; longest /= 2 {
		fitted = shortenAll(fitted, longest)
	}
	if Size(fitted) > limit && len(turn) > 2 {
		return Fit([]json.RawMessage{turn[0], turn[len(turn)-1]}, limit)
	}
	return fitted
}

// Size counts the bytes of messages.
func Size(messages []json.RawMessage) (size int) {
	for _, message := range messages {
		size += len(message)
	}
	return size
}

// shortenAll returns the messages with no text longer than limit.
func shortenAll(messages []json.RawMessage, limit int) []json.RawMessage {
	messages = slices.Clone(messages)
	for i, message := range messages {
		if len(message) <= limit {
			continue
		}
		decoder := json.NewDecoder(bytes.NewReader(message))
		decoder.UseNumber()
		var value any
		if decoder.Decode(&value) == nil {
			messages[i] = chat.Encode(shorten("", value, limit))
		}
	}
	return messages
}

// shorten leaves a message one that a model accepts: the arguments of a call
// stay JSON, and an image, which cannot be cut, gives way to a text.
func shorten(key string, value any, limit int) any {
	switch value := value.(type) {
	case string:
		if len(value) <= limit {
			return value
		}
		if key == "arguments" {
			return string(chat.Encode(map[string]string{"shortened": cut(value, limit/4)}))
		}
		return cut(value, limit)
	case []any:
		for i, item := range value {
			value[i] = shorten(key, item, limit)
		}
	case map[string]any:
		if key == "content" && value["type"] != "text" && len(chat.Encode(value)) > limit {
			return map[string]any{"type": "text", "text": "[an attachment was left out]"}
		}
		for key, member := range value {
			value[key] = shorten(key, member, limit)
		}
	}
	return value
}

func cut(text string, limit int) string {
	end := limit - len(mark)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}
