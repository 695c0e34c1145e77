package manifest

import (
	"errors"
	"net/textproto"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/plughost/plughost/internal/jsondoc"
)

// MCP says how to reach an MCP server: by running Command with Args in Dir, or
// at URL with Headers. Exactly one of Command and URL is set.
type MCP struct {
	Command string
	Args    []string
	// Dir is "" for the folder that the plugin runs in, where a relative path also starts.
	Dir     string
	URL     string
	Headers map[string]string
}

func (r *reader) mcp(node *jsondoc.Node) *serverTemplate {
	fields := r.Object(node, `an object with "command" and "args", or with "url" and "headers"`)
	if fields.Node == nil {
		return nil
	}
	defer fields.Close()
	command, args, dir := fields.Field("command"), fields.Field("args"), fields.Field("cwd")
	address, headers := fields.Field("url"), fields.Field("headers")
	switch {
	case r.onlyOne(command, address) == nil:
		r.Report(node.FaultAt(jsondoc.Path{"command"}, `is required, as in "command": "npx", unless there is a "url"`))
	case command == nil && args != nil:
		r.Report(args.Fault(`only a "command" has arguments; remove them`))
	case command == nil && dir != nil:
		r.Report(dir.Fault(`only a "command" has a working directory; remove it`))
	case address == nil && headers != nil:
		r.Report(headers.Fault(`only a "url" has headers; give a "command" its variables in the top-level "env"`))
	}
	server := &serverTemplate{
		command: r.template(command, checkProgram),
		url:     r.template(address, checkURL),
		dir:     r.template(dir, checkNoNUL),
	}
	for _, header := range r.headers(headers) {
		server.headers = append(server.headers, r.template(header, checkHeaderValue))
	}
	for _, arg := range r.List(args, `a list of strings, such as ["--root", "${config.root}"]`) {
		server.args = append(server.args, r.template(arg, checkNoNUL))
	}
	return server
}

var headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// headers checks the names of headers, and returns their values.
func (r *reader) headers(node *jsondoc.Node) []*jsondoc.Node {
	members := r.Object(node, `an object such as {"Authorization": "Bearer ${config.token}"}`).Members()
	return distinct(r, members, func(member *jsondoc.Node) (*jsondoc.Node, string) {
		if !headerName.MatchString(member.Key) {
			r.Report(member.Fault(`want a header name such as "X-Api-Key", with no space or ":"`))
		}
		return member, textproto.CanonicalMIMEHeaderKey(member.Key)
	})
}

func checkProgram(text string) error {
	if text == "" {
		return errors.New("the value is empty, want the name or path of a program")
	}
	return checkNoNUL(text)
}

func checkURL(text string) error {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return errors.New(`want an http or https URL, such as "https://example.com/mcp"`)
	}
	return nil
}

func checkHeaderValue(text string) error {
	if strings.ContainsFunc(text, func(c rune) bool { return unicode.IsControl(c) && c != '\t' }) {
		return errors.New("the value has a line break or another control character, which no header can hold")
	}
	return nil
}
