package wire

import (
	"context"
	"encoding/json"
	"io"

	"github.com/plughost/plughost/internal/protocol"
	"github.com/plughost/plughost/internal/protocol/jsonscan"
	"github.com/plughost/plughost/internal/protocol/strictjson"
	"github.com/plughost/plughost/sdk/plugin"
)

// Site is replaced by HandlerInfo.
type Site = HandlerInfo

// NewCall is replaced by Call{Info: info, Link: link, Config: config}.
func NewCall(info *HandlerInfo, link any, config *json.RawMessage) Call {
	current, ok := link.(Link)
	if !ok {
		current = &oldLink{link.(oldReader), info}
	}
	return Call{Info: info, Link: current, Config: config}
}

type oldReader interface {
	TaskID() string
	Source() string
	Context(*Site) protocol.Values
	Chunk(json.RawMessage)
}

type oldWriter interface {
	Set(*Site, string, json.RawMessage) error
	Ask(context.Context, *Site, string, json.RawMessage) (json.RawMessage, error)
}

type oldLink struct {
	oldReader
	from *Site
}

func (l *oldLink) Context() protocol.Values { return l.oldReader.Context(l.from) }

func (l *oldLink) Set(key string, value json.RawMessage) error {
	return l.oldReader.(oldWriter).Set(l.from, key, value)
}

func (l *oldLink) Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	return l.oldReader.(oldWriter).Ask(ctx, l.from, method, params)
}

// Parts is replaced by c.Info, c.Link and c.Config.
func Parts(c Call) (*HandlerInfo, Link, *json.RawMessage) { return c.Info, c.Link, c.Config }

// Program is not needed: wire.Program(p).Handlers(hello) is p.Handlers(hello).
type Program = plugin.Plugin

// Bounded is not needed: Plugin.Handlers bounds all but hooks.
func Bounded(f Func) Func { return f }

// Valid is replaced by jsonscan.Valid, of internal/protocol/jsonscan.
func Valid(text []byte) bool { return jsonscan.Valid(text) }

// Decode is replaced by strictjson.Decode, of internal/protocol/strictjson.
func Decode(data []byte, into any) error { return strictjson.Decode(data, into) }

// ReadLines is replaced by protocol.ReadLines, of internal/protocol.
func ReadLines(r io.Reader, limit int, handle func(line, tail []byte)) {
	protocol.ReadLines(r, limit, handle)
}
