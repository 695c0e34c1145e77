package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// Stream puts a response together from its chunks. The zero value is ready for use.
type Stream struct {
	top, choice, message fields
	calls                []*streamedCall
}

// Add takes a chunk, or a string that stands for one, and returns its new text.
func (s *Stream) Add(chunk json.RawMessage) (text string, err error) {
	if text, ok := String(chunk); ok {
		s.message.extend(fields{"content": text})
		return text, nil
	}
	var top fields
	decoder := json.NewDecoder(bytes.NewReader(chunk))
	decoder.UseNumber()
	if decoder.Decode(&top) != nil {
		return "", errors.New("a chunk must be text, or a JSON object")
	}
	for _, choice := range objects(top.take("choices")) {
		if index := choice["index"]; index != nil && index != json.Number("0") {
			continue
		}
		delta := object(choice.take("delta"))
		for _, call := range objects(delta.take("tool_calls")) {
			s.addCall(call)
		}
		piece, _ := delta["content"].(string)
		text += piece
		delta.take("role")
		s.message.extend(delta)
		s.choice.overlay(choice)
	}
	s.top.overlay(top)
	return text, nil
}

func (s *Stream) Finished() bool {
	reason, _ := s.choice["finish_reason"].(string)
	return reason != ""
}

func (s *Stream) Response() json.RawMessage {
	message := fields{"role": "assistant", "content": nil}
	message.overlay(s.message)
	var calls []any
	for _, call := range s.calls {
		call.function.overlay(fields{"name": call.name})
		whole := fields{"id": call.id, "type": "function", "function": call.function}
		whole.overlay(call.rest)
		calls = append(calls, whole)
	}
	if calls != nil {
		message["tool_calls"] = calls
	} else if message["content"] == nil {
		message["content"] = ""
	}
	s.choice.overlay(fields{"message": message})
	s.top.overlay(fields{"object": "chat.completion", "choices": []any{s.choice}})
	return Encode(s.top)
}

type streamedCall struct {
	index          any
	id, name       string
	function, rest fields
}

// addCall finds the call that a delta continues. The index is not enough, since
// some servers give all calls the same one, or none.
func (s *Stream) addCall(delta fields) {
	index, function := delta.take("index"), object(delta.take("function"))
	id, _ := delta.take("id").(string)
	name, _ := function.take("name").(string)

	var call *streamedCall
	for _, known := range slices.Backward(s.calls) {
		if (index == nil || index == known.index) && (id == "" || known.id == "" || id == known.id) {
			call = known
			break
		}
	}
	if call == nil || name != "" && (id == "" || id != call.id) && call.isComplete() {
		call = &streamedCall{index: index}
		s.calls = append(s.calls, call)
	}
	if id != "" {
		call.id = id
	}
	if name != call.name { // some servers repeat it in every delta
		call.name += name
	}
	call.function.extend(function)
	call.rest.overlay(delta)
}

func (c *streamedCall) isComplete() bool {
	arguments, isText := c.function["arguments"].(*growingText)
	if !isText {
		return c.name != "" && c.function["arguments"] != nil
	}
	return c.name != "" && json.Valid([]byte(arguments.String()))
}

// fields is a decoded JSON object. Its zero value can be added to.
type fields map[string]any

func object(value any) fields {
	members, _ := value.(map[string]any)
	return members
}

func objects(value any) (all []fields) {
	list, _ := value.([]any)
	for _, item := range list {
		all = append(all, object(item))
	}
	return all
}

func (f fields) take(key string) any {
	defer delete(f, key)
	return f[key]
}

// overlay keeps the latest value of each field that is not null.
func (f *fields) overlay(news fields) {
	if *f == nil {
		*f = fields{}
	}
	for key, value := range news {
		if value != nil {
			(*f)[key] = value
		}
	}
}

// extend appends to texts and lists, at any depth, and overlays all else.
func (f *fields) extend(delta fields) {
	for key, value := range delta {
		switch value := value.(type) {
		case string:
			text, ok := (*f)[key].(*growingText)
			if !ok {
				text = new(growingText)
			}
			text.WriteString(value)
			delta[key] = text
		case []any:
			list, _ := (*f)[key].([]any)
			delta[key] = append(list, value...)
		case map[string]any:
			inner, _ := (*f)[key].(fields)
			inner.extend(value)
			delta[key] = inner
		}
	}
	f.overlay(delta)
}

type growingText struct{ strings.Builder }

func (t *growingText) MarshalText() ([]byte, error) { return []byte(t.String()), nil }
