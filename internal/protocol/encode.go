package protocol

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
)

// These functions write messages by appending, since encoding/json would scan
// and copy each payload again. Every message ends with its newline.

func EncodeCall(ctx context.Context, id uint64, handler string, c Call, in json.RawMessage) []byte {
	b := beginRequest(len(in)+256, id, handler)
	b = appendString(append(b, `{"task_id":`...), c.Link.TaskID())
	b = appendString(append(b, `,"source":`...), c.Link.Source())
	b = appendString(append(b, `,"caller":`...), c.Link.CallerName())
	for name, value := range c.Link.TraceHeaders(ctx) {
		b = appendString(append(appendString(append(b, ','), name), ':'), value)
	}
	if snapshot := c.Link.Context(); len(snapshot) > 0 {
		b = appendValue(append(b, `,"context":`...), Encode(snapshot))
	}
	if c.Info.StateVersion != "" {
		b = appendString(append(b, `,"state_version":`...), c.Info.StateVersion)
	}
	return append(appendValue(append(b, `,"input":`...), in), "}}\n"...)
}

func EncodeRequest(id uint64, method string, params any) []byte {
	return finish(beginRequest(0, id, method), Encode(params))
}

// EncodeNotice makes a message that gets no reply.
func EncodeNotice(method string, params any) []byte {
	return finish([]byte(`{"jsonrpc":"2.0","method":"`+method+`","params":`), Encode(params))
}

func EncodeResult(id, result []byte) []byte { return encodeReply(id, `,"result":`, result) }

func EncodeFailure(id []byte, f *Failure) []byte { return encodeReply(id, `,"error":`, Encode(f)) }

func encodeReply(id []byte, member string, value []byte) []byte {
	b := append(make([]byte, 0, len(id)+len(value)+48), `{"jsonrpc":"2.0","id":`...)
	return finish(append(append(b, id...), member...), value)
}

// beginRequest starts a request, up to where its params go.
func beginRequest(size int, id uint64, method string) []byte {
	b := append(make([]byte, 0, size+len(method)+64), `{"jsonrpc":"2.0","id":`...)
	b = strconv.AppendUint(b, id, 10)
	b = appendString(append(b, `,"method":`...), method)
	return append(b, `,"params":`...)
}

func finish(b, value []byte) []byte { return append(appendValue(b, value), "}\n"...) }

// Encode marshals a value whose raw parts are known to be JSON. It leaves HTML
// characters alone: escaped, they would count sixfold against MaxMessage.
func Encode(value any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// appendValue appends JSON on one line. In JSON a raw newline is only ever white space.
func appendValue(b, value []byte) []byte {
	if len(value) == 0 {
		return append(b, "null"...)
	}
	for {
		before, after, found := bytes.Cut(value, []byte("\n"))
		if b = append(b, before...); !found {
			return b
		}
		b, value = append(b, ' '), after
	}
}

func appendString(b []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return append(b, Encode(text)...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}
