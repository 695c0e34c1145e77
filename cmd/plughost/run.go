package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/agent"
	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/jsondoc"
)

func (a *app) runCommand() *cobra.Command {
	c := conversation{app: a, headers: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "run [INPUT]",
		Short: "Give the agent a task, or talk to it",
		Long: `Give the agent a task, and print its answer as it comes.

INPUT is the task, or "-" for standard input. Without it, each line that you
type is a task of one conversation, until Ctrl-D. Before a risky tool runs you
are shown the call, and asked.`,
		Example: `  plughost run "What do my notes say about the boiler?"
  plughost run --agent reviewer - < change.diff
  plughost run --session trip`,
		SuggestFor: []string{"chat", "ask", "agent"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if c.client = a.connect(); c.client.Err != nil {
				return c.client.Err
			}
			c.stdin, c.query = bufio.NewReader(cmd.InOrStdin()), queryOf(cmd, "trace")
			c.query.Set("stream", "true")
			switch {
			case len(args) == 0:
				return c.talk(cmd.Context())
			case args[0] != fromStdin:
				return c.run(cmd.Context(), args[0])
			}
			input, err := io.ReadAll(c.stdin)
			if err != nil {
				return err
			}
			if tty, err := os.Open("/dev/tty"); err == nil { // standard input is used up
				defer tty.Close()
				c.stdin.Reset(tty)
			}
			return c.run(cmd.Context(), string(input))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.agent, "agent", "", "the `NAME` of an agent in the settings")
	flags.StringVar(&c.session, "session", "", "the `ID` of a conversation to begin or continue")
	flags.Func("header", "`NAME=VALUE` for the hooks of before_run; may be repeated", func(header string) error {
		name, value, ok := strings.Cut(header, "=")
		if c.headers[name] = value; !ok {
			return errors.New("write it as NAME=VALUE")
		}
		return nil
	})
	flags.Bool("trace", false, "also list each hook that ran")
	return cmd
}

// A conversation is the tasks of one `plughost run`. Answers go to stdout, and all else to stderr.
type conversation struct {
	*app
	client         *client.Client
	stdin          *bufio.Reader
	query          url.Values
	agent, session string
	headers        map[string]string

	step     int
	printed  strings.Builder // the text of this step
	openLine bool            // text was printed, and no line break since
}

// runLine is a line of the stream of /v1/run.
type runLine struct {
	agent.Progress
	client.Refusal // its Output is that of a run that succeeds too
}

// talk runs each line as a task. One that fails does not end the conversation.
func (c *conversation) talk(ctx context.Context) (outcome error) {
	c.session = cmp.Or(c.session, strings.ToLower(rand.Text()[:12]))
	interactive := terminal.IsTerminal(os.Stdin)
	if interactive {
		c.errOut.Linef("Session %s. Ctrl-D ends it.", c.session)
	}
	for {
		if interactive {
			c.errOut.Text("> ")
		}
		input, end := c.stdin.ReadString('\n')
		if input = strings.TrimSpace(input); input != "" {
			if err := c.run(ctx, input); err != nil {
				c.report(err)
				outcome = errReported
			}
		}
		if end != nil && interactive {
			c.errOut.Text("\n")
			return nil
		} else if end != nil {
			return outcome
		}
	}
}

func (c *conversation) run(ctx context.Context, input string) error {
	c.printed.Reset()
	last, err := c.follow(ctx, "/v1/run", map[string]any{"input": input, "agent": c.agent, "session": c.session, "headers": c.headers})
	for err == nil && last.Confirmation != nil {
		yes, answered := c.approves(c.stdin, last.Confirmation)
		if !answered {
			return &last.Refusal
		}
		last, err = c.follow(ctx, "/v1/run/"+last.Confirmation.ID, map[string]bool{"approve": yes})
	}
	switch {
	case err != nil:
		return err
	case last.Cause.Code != "":
		c.printPartial(&last.Cause)
		if last.Output != nil && last.Output[0] != '"' && !c.json {
			c.out.JSON(last.Output)
		}
		return &last.Refusal
	case last.Output == nil:
		return errors.New("the host ended the stream before the task was finished")
	case c.json:
		c.out.JSON(struct {
			Output json.RawMessage   `json:"output"`
			Trace  []host.TraceEntry `json:"trace,omitzero"`
		}{last.Output, last.Trace})
		return nil
	case last.Output[0] != '"': // text has been printed as it came
		c.out.JSON(last.Output)
	}
	c.printTrace(last.Trace)
	return nil
}

// follow prints one request's stream, and returns its last line.
func (c *conversation) follow(ctx context.Context, path string, body any) (last runLine, err error) {
	defer c.endLine()
	request := client.Request{Method: http.MethodPost, Path: path, Query: c.query, Body: bytes.NewReader(jsondoc.Encode(body))}
	err = client.Follow(ctx, c.client, request, func(line runLine, _ json.RawMessage) error {
		last = line
		c.printProgress(line.Progress)
		return c.out.Err()
	})
	if refusal, ok := errors.AsType[*client.Refusal](err); ok { // it came before the first line
		return runLine{Refusal: *refusal}, nil
	}
	return last, err
}

func (c *conversation) printProgress(p agent.Progress) {
	if c.json || p == (agent.Progress{}) { // the last line has none
		return
	}
	if p.Step != c.step || p.Tool != "" {
		c.endLine()
	}
	if p.Step != c.step {
		c.printed.Reset()
	}
	c.step = p.Step
	if p.Tool != "" {
		c.errOut.Linef("[%s]", p.Tool)
	}
	if p.Text != "" {
		c.out.Text(p.Text)
		c.printed.WriteString(p.Text)
		c.openLine = !strings.HasSuffix(p.Text, "\n")
	}
}

// printPartial moves the text of an unfinished answer from the error to where answers go, unless it is there already.
func (c *conversation) printPartial(failure *host.Error) {
	cause, text, found := strings.Cut(failure.Message, agent.PartialMark)
	if !found || c.json {
		return
	}
	failure.Message = cause
	if text != c.printed.String() {
		c.printProgress(agent.Progress{Step: c.step + 1, Text: text})
		c.endLine()
	}
}

func (c *conversation) endLine() {
	if c.openLine {
		c.out.Text("\n")
	}
	c.openLine = false
}
