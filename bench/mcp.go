package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	mcpRevision = "2025-06-18"
	initialize  = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + mcpRevision +
		`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
)

// mcpLatency calls the reference server's echo through each gateway, with the same client.
func mcpLatency(l *lab) (contest, error) {
	modules, err := l.nodePeers()
	if err != nil {
		return contest{}, err
	}
	server := filepath.Join(modules, "@modelcontextprotocol/server-everything/dist/index.js")
	ours, err := l.throughHost(server)
	if err != nil {
		return contest{}, err
	}
	theirs, err := l.throughProxy(filepath.Join(modules, ".bin/mcp-proxy"), server)
	if err != nil {
		return contest{}, err
	}
	direct, err := l.overStdio(server)
	return contest{
		ours:   l.echo("plughost", "everything__echo", ours),
		rivals: []side{l.echo("mcp-proxy", "echo", theirs)},
		beside: []side{l.echo("no gateway", "echo", direct)},
	}, err
}

// An exchange sends a request, and returns the text that holds its reply.
type exchange func(request string) ([]byte, error)

func (l *lab) echo(name, tool string, send exchange) side {
	id := 0
	call := func() error {
		id++
		reply, err := send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"message":"hello"}}}`, id, tool))
		if err == nil && !bytes.Contains(reply, []byte("Echo: hello")) {
			err = fmt.Errorf("echo answered %s", reply)
		}
		return err
	}
	return side{name, func() (float64, error) {
		for id < 300 { // Node compiles what has run often
			if err := call(); err != nil {
				return 0, err
			}
		}
		return l.latency(call)
	}}
}

func (l *lab) throughHost(server string) (exchange, error) {
	runs := fmt.Sprintf(`"mcp": {"command": "node", "args": [%q]}`, server)
	plugins, err := l.folder(files{"everything/manifest.json": manifest("everything", runs)})
	if err != nil {
		return nil, err
	}
	d, err := l.serve(plugins)
	if err != nil {
		return nil, err
	}
	return overHTTP(d.url+"/mcp", http.Header{"Authorization": {"Bearer " + d.token}})
}

func (l *lab) throughProxy(proxy, server string) (exchange, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	// Without --host it would listen on every interface.
	cmd := exec.Command("node", proxy, "--host", "127.0.0.1", "--port", fmt.Sprint(address.Port), "--server", "stream", "--", "node", server)
	if err := l.spawn(cmd); err != nil {
		return nil, err
	}
	return overHTTP(fmt.Sprintf("http://%s/mcp", address), http.Header{})
}

// overHTTP opens a session of streamable HTTP, whose connection is kept alive.
func overHTTP(url string, header http.Header) (exchange, error) {
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	post := func(message string) ([]byte, error) {
		request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(message))
		if err != nil {
			return nil, err
		}
		request.Header = header.Clone()
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if session := response.Header.Get("Mcp-Session-Id"); session != "" {
			header.Set("Mcp-Session-Id", session)
		}
		return io.ReadAll(response.Body)
	}
	if err := await(func() error { _, err := post(initialize); return err }); err != nil {
		return nil, err
	}
	header.Set("Mcp-Protocol-Version", mcpRevision)
	_, err := post(initialized)
	return post, err
}

func (l *lab) overStdio(server string) (exchange, error) {
	input, output, err := l.converse(exec.Command("node", server))
	if err != nil {
		return nil, err
	}
	lines := bufio.NewReader(output)
	send := func(request string) (line []byte, err error) {
		_, err = fmt.Fprintln(input, request)
		for err == nil && !bytes.Contains(line, []byte(`"id"`)) { // a notice has none
			line, err = lines.ReadBytes('\n')
		}
		return line, err
	}
	if _, err := send(initialize); err != nil {
		return nil, err
	}
	_, err = fmt.Fprintln(input, initialized)
	return send, err
}
