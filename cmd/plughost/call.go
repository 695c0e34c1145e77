package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/host"
)

const fromStdin = "-"

func (a *app) callCommand() *cobra.Command {
	return withCallFlags(&cobra.Command{
		Use:   "call TOOL [JSON]",
		Short: "Call a tool, and print its result",
		Long: `Call a tool, and print its result.

TOOL is plugin/tool, or the bare name if only one plugin has it. JSON is an
object of arguments: {} if left out, and standard input if it is "-".
At a terminal you are shown a risky call as it would run, and asked.`,
		Example: `  plughost call weather/forecast '{"city": "Oslo"}'
  plughost call forecast - --trace < arguments.json
  plughost call files/delete '{"path": "old.log"}' --confirm`,
		SuggestFor:        []string{"invoke", "tool"},
		ValidArgsFunction: a.completeTools(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return requestWithApproval(a, cmd, callRequest(cmd, "/v1/tools/", args), func(answer struct {
				Result json.RawMessage
				Trace  []host.TraceEntry
			}) {
				a.out.JSON(answer.Result)
				a.printTrace(answer.Trace)
			})
		},
	})
}

func (a *app) emitCommand() *cobra.Command {
	return withCallFlags(&cobra.Command{
		Use:   "emit EVENT [JSON]",
		Short: "Send an event through its hooks, and print what they made of it",
		Long: `Send an event through its hooks, and print what they made of it.

JSON is the payload: {} if left out, and standard input if it is "-".`,
		Example: `  plughost emit order_placed '{"id": 7}'
  plughost emit order_placed - --trace < order.json`,
		ValidArgsFunction: a.completeEvents(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return requestWithApproval(a, cmd, callRequest(cmd, "/v1/events/", args), func(answer struct {
				eventResult
				Trace []host.TraceEntry
			}) {
				a.out.JSON(answer.eventResult)
				a.printTrace(answer.Trace)
				a.noteIfNoHook(cmd, args[0])
			})
		},
	})
}

// noteIfNoHook points out a mistyped event name, which is no error to the host.
func (a *app) noteIfNoHook(cmd *cobra.Command, event string) {
	// The event has been sent, so a failure here only costs the note.
	_ = request(a, cmd, client.Request{Path: "/v1/events"}, func(list eventList) {
		if name := nearest(event, list.names()); name == "" {
			a.errOut.Linef("No hook listens to %q.", event)
		} else if name != event {
			a.errOut.Linef("No hook listens to %q; did you mean %q?", event, name)
		}
	})
}

type eventResult struct {
	host.Outcome
	Context map[string]json.RawMessage `json:"context,omitempty"`
}

func withCallFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("trace", false, "also list each hook that ran")
	cmd.Flags().Bool("confirm", false, "approve tools that need confirmation, without being asked")
	cmd.Args = cobra.MatchAll(argsFromUse, func(_ *cobra.Command, args []string) error {
		if len(args) < 2 || args[1] == fromStdin {
			return nil
		}
		if err := json.Unmarshal([]byte(args[1]), new(json.RawMessage)); err != nil {
			return fmt.Errorf(`the argument is invalid JSON (%w); quote it like this: '{"key": "value"}'`, err)
		}
		return nil
	})
	return cmd
}

func callRequest(cmd *cobra.Command, prefix string, args []string) client.Request {
	r := client.Request{Method: http.MethodPost, Path: prefix + args[0], Query: queryOf(cmd, "trace", "confirm")}
	if input := strings.Join(args[1:], ""); input == fromStdin {
		r.Body = cmd.InOrStdin()
	} else {
		r.Body = strings.NewReader(input)
	}
	return r
}

// printTrace prints nothing if no trace was asked for.
func (a *app) printTrace(trace []host.TraceEntry) {
	if trace == nil {
		return
	}
	if len(trace) == 0 {
		a.out.Linef("No hook ran.")
		return
	}
	rows := []terminal.Row{terminal.Heading("EVENT", "PLUGIN", "VERSION", "OUTCOME", "TIME")}
	for _, hook := range trace {
		rows = append(rows, terminal.Row{
			{Text: hook.Event}, {Text: hook.Plugin}, {Text: hook.Version}, {Text: hook.Outcome},
			{Text: fmt.Sprintf("%.2f ms", hook.DurationMS), Colour: terminal.Faint},
		})
	}
	a.out.Table(rows...)
}
