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
func mcpLatency(hn *harness) (comparison, error) {
	modules, err := hn.nodePeers()
	if err != nil {
		return comparison{}, err
	}
	server := filepath.Join(modules, "@modelcontextprotocol/server-everything/dist/index.js")
	ours, err := hn.throughHost(server)
	if err != nil {
		return comparison{}, err
	}
	theirs, err := hn.throughProxy(filepath.Join(modules, ".bin/mcp-proxy"), server)
	if err != nil {
		return comparison{}, err
	}
	direct, err := hn.overStdio(server)
	return comparison{
		ours:      hn.echo("plughost", "everything__echo", ours),
		baselines: []variant{hn.echo("mcp-proxy", "echo", theirs)},
		extras:    []variant{hn.echo("no gateway", "echo", direct)},
	}, err
}

// An exchange sends a request, and returns the text that holds its reply.
type exchange func(request string) ([]byte, error)

func (hn *harness) echo(name, tool string, send exchange) variant {
	id := 0
	call := func() error {
		id++
		reply, err := send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"message":"hello"}}}`, id, tool))
		if err == nil && !bytes.Contains(reply, []byte("Echo: hello")) {
			err = fmt.Errorf("echo answered %s", reply)
		}
		return err
	}
	return variant{name, func() (float64, error) {
		for id < 300 { // Node compiles what has run often
			if err := call(); err != nil {
				return 0, err
			}
		}
		return hn.latency(call)
	}}
}

func (hn *harness) throughHost(server string) (exchange, error) {
	runs := fmt.Sprintf(`"mcp": {"command": "node", "args": [%q]}`, server)
	plugins, err := hn.folder(files{"everything/manifest.json": manifest("everything", runs)})
	if err != nil {
		return nil, err
	}
	d, err := hn.serve(plugins)
	if err != nil {
		return nil, err
	}
	return overHTTP(d.url+"/mcp", http.Header{"Authorization": {"Bearer " + d.token}})
}

func (hn *harness) throughProxy(proxy, server string) (exchange, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	// Without --host it would listen on every interface.
	cmd := exec.Command("node", proxy, "--host", "127.0.0.1", "--port", fmt.Sprint(address.Port), "--server", "stream", "--", "node", server)
	if err := hn.spawn(cmd); err != nil {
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

func (hn *harness) overStdio(server string) (exchange, error) {
	input, output, err := hn.spawnPiped(exec.Command("node", server))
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
