package provider

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/host"
)

// A stream spends some hundred bytes on each token, so it may be longer than a response.
const maxResponse, maxStream = chat.MaxSize, 4 * chat.MaxSize

// read goes by what the server sent, since not all stream when they are asked to.
func read(response *http.Response, text func(string)) (whole json.RawMessage, err error) {
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		whole, err = readStream(http.MaxBytesReader(nil, response.Body, maxStream), text)
	} else if whole, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponse)); err == nil {
		if _, unreadable := chat.Read(whole); unreadable != nil {
			err = fmt.Errorf("the server sent no chat response: %s", messageIn(whole))
		}
	}
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, errorf(host.TooLarge, "the response is over the limit of %d MB", over.Limit>>20)
	}
	return whole, err
}

func readStream(body io.Reader, text func(string)) (json.RawMessage, error) {
	var stream chat.Stream
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxResponse)
	for lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if data = bytes.TrimSpace(data); !isData || len(data) == 0 {
			continue
		}
		if string(data) == "[DONE]" {
			break
		}
		var chunk struct{ Error any }
		if json.Unmarshal(data, &chunk) != nil || chunk.Error != nil {
			return nil, cmp.Or(lines.Err(), fmt.Errorf("the stream broke off with: %s", messageIn(data)))
		}
		piece, err := stream.Add(data)
		if err != nil {
			return nil, err
		}
		if piece != "" && text != nil {
			text(piece)
		}
	}
	if !stream.Finished() {
		return nil, errors.Join(errors.New("the stream ended before the response was finished"), lines.Err())
	}
	return stream.Response(), nil
}

// messageIn returns the message of an error body, or else the body.
func messageIn(body []byte) string {
	var usual struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &usual)
	return cmp.Or(usual.Error.Message, strings.Join(strings.Fields(string(body)), " "), "nothing")
}
