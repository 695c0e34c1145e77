package main

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
)

// request prints the running host's answer to r: as it came under --json, or else through printText.
func request[Answer any](a *app, cmd *cobra.Command, r client.Request, printText func(Answer)) error {
	var answer Answer
	raw, err := a.connect().Do(cmd.Context(), r, &answer)
	if err != nil {
		return err
	}
	a.print(raw, func() { printText(answer) })
	return nil
}

func pluginPath(name string) string { return "/v1/plugins/" + name }

// requestWithApproval is request for a call that may reach risky tools. At a terminal
// the user is asked about each, and the host then runs exactly what was shown.
func requestWithApproval[Answer any](a *app, cmd *cobra.Command, r client.Request, printText func(Answer)) error {
	interactive := terminal.IsTerminal(os.Stdin) && terminal.IsTerminal(os.Stderr) && !a.json
	if interactive && !cmd.Flag("confirm").Changed {
		r.Query.Set("confirm", "ask")
	}
	stdin := bufio.NewReader(cmd.InOrStdin())
	for {
		err := request(a, cmd, r, printText)
		refusal, ok := errors.AsType[*client.Refusal](err)
		if !ok || refusal.Confirmation == nil {
			return err
		}
		call := refusal.Confirmation
		if call.ID == "" {
			return fmt.Errorf("%w\nit would run %s", err, describeCall(call))
		}
		yes, _ := a.approves(stdin, call)
		r = client.Request{Method: http.MethodPost, Path: "/v1/confirmations/" + call.ID, Body: strings.NewReader(fmt.Sprintf(`{"approve": %t}`, yes))}
	}
}

// approves asks whether a call may run. At the end of the input there is no answer.
func (a *app) approves(stdin *bufio.Reader, call *client.Confirmation) (yes, answered bool) {
	a.errOut.Text("Run " + describeCall(call) + "? [y/N] ")
	typed, end := stdin.ReadString('\n')
	if !terminal.IsTerminal(os.Stdin) || end != nil {
		a.errOut.Text("\n")
	}
	typed = strings.ToLower(strings.TrimSpace(typed))
	return typed == "y" || typed == "yes", end == nil || typed != ""
}

func describeCall(call *client.Confirmation) string {
	notes := call.Risk + " risk"
	if call.RedirectedBy != "" {
		notes += ", chosen by the plugin " + call.RedirectedBy
	}
	return fmt.Sprintf("%s (%s) with %s", call.Tool, notes, terminal.Reveal(string(call.Args)))
}
