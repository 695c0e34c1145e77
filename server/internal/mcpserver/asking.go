package mcpserver

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/server/internal/pending"
)

// An askingTransport gives a replica's questions ids that name its host. The SDK counts from 1
// on each, so an answer could not be told from one to another host's question.
type askingTransport struct {
	*mcp.StreamableServerTransport
	desk *pending.Desk
}

func (t askingTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := t.StreamableServerTransport.Connect(ctx)
	return &askingConnection{Connection: conn, desk: t.desk, open: map[string]openAsk{}}, err
}

type askingConnection struct {
	mcp.Connection
	desk *pending.Desk

	mu   sync.Mutex
	open map[string]openAsk // by the id that the client knows
}

type openAsk struct {
	id       jsonrpc.ID // the SDK's
	unexpect func()
}

func (c *askingConnection) Write(ctx context.Context, m jsonrpc.Message) error {
	given, ok := m.(*jsonrpc.Request)
	if !ok || !given.IsCall() && given.Method != cancelledMethod {
		return c.Connection.Write(ctx, m)
	}
	sent := *given
	if !given.IsCall() {
		params := members(given.Params)
		params["requestId"] = c.withdraw(string(jsondoc.Members(given.Params)["requestId"]))
		sent.Params = jsondoc.Encode(params)
		return c.Connection.Write(ctx, &sent)
	}
	name := c.desk.NewID()
	c.mu.Lock()
	c.open[name] = openAsk{given.ID, c.desk.Expect(name)}
	c.mu.Unlock()
	sent.ID, _ = jsonrpc.MakeID(name) // any string is one
	err := c.Connection.Write(ctx, &sent)
	if err != nil {
		c.take(name)
	}
	return err
}

// Read drops the answers that name no open question, and so any that has a bare number.
func (c *askingConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		m, err := c.Connection.Read(ctx)
		answer, ok := m.(*jsonrpc.Response)
		if !ok {
			return m, err
		}
		name, _ := answer.ID.Raw().(string)
		if answer.ID = c.take(name); answer.ID.IsValid() {
			return answer, nil
		}
	}
}

// take closes a question, and returns the SDK's id of it if it was open.
func (c *askingConnection) take(name string) jsonrpc.ID {
	c.mu.Lock()
	defer c.mu.Unlock()
	ask, found := c.open[name]
	if found {
		ask.unexpect()
		delete(c.open, name)
	}
	return ask.id
}

// withdraw closes the question that has the SDK's id, given as JSON, and returns the client's.
func (c *askingConnection) withdraw(id string) (name string) {
	defer func() { c.take(name) }()
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, ask := range c.open {
		if string(jsondoc.Encode(ask.id.Raw())) == id {
			return name
		}
	}
	return ""
}

func (c *askingConnection) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ask := range c.open {
		ask.unexpect()
	}
	clear(c.open)
	return c.Connection.Close()
}
