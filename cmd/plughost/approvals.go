package main

import (
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/inspect"
)

type approvalList struct{ Approvals []inspect.Approval }

func (a *app) approvalsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List the risky calls that wait for an approver",
		Long: `List the risky calls that wait for an approver, oldest first.

Each has who asks, the tool, and the arguments as it would run, with secrets masked.`,
		Example: `  plughost approvals
  plughost approvals --all --json`,
		SuggestFor: []string{"pending", "queue"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			state := map[bool]string{false: "pending", true: "all"}[all]
			return request(a, cmd, client.Request{Path: "/v1/approvals", Query: url.Values{"state": {state}}}, func(list approvalList) {
				for i, approval := range list.Approvals {
					if i > 0 {
						a.out.Linef("")
					}
					a.printApproval(approval)
				}
				if len(list.Approvals) == 0 {
					a.out.Linef("No call waits for approval.")
				} else if !all {
					a.errOut.Linef(`Answer with "plughost approve ID" or "plughost deny ID".`)
				}
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "also list those that have been answered, and have not yet run or expired")
	return cmd
}

func (a *app) approveCommand() *cobra.Command {
	return a.answerCommand(true, &cobra.Command{
		Use:   "approve ID",
		Short: "Let a caller make the risky call that it has asked for, once",
		Long: `Let a caller make the risky call that it has asked for, once.

Nothing runs until the caller repeats exactly that call. Nobody approves their own.`,
		Example: "  plughost approve K7Q2MZ4TB6XA",
	})
}

func (a *app) denyCommand() *cobra.Command {
	return a.answerCommand(false, &cobra.Command{
		Use:        "deny ID",
		Short:      "Refuse a risky call that waits for approval",
		Example:    "  plughost deny K7Q2MZ4TB6XA",
		SuggestFor: []string{"reject", "refuse"},
	})
}

func (a *app) answerCommand(approve bool, cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = firstArgument(completeFrom(a, "/v1/approvals", func(list approvalList, _ []string) (ids []string) {
		for _, approval := range list.Approvals {
			ids = append(ids, approval.ID)
		}
		return ids
	}))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return request(a, cmd, post("/v1/approvals/"+args[0], map[string]bool{"approve": approve}), func(approval inspect.Approval) {
			if a.printApproval(approval); approve {
				a.errOut.Linef("It runs when %s repeats the call.", approval.Caller)
			}
		})
	}
	return cmd
}

func (a *app) printApproval(approval inspect.Approval) {
	state := terminal.Cell{Text: string(approval.State), Colour: terminal.Yellow}
	if approval.AnsweredBy != "" {
		state.Text += " by " + approval.AnsweredBy
		state.Colour = map[inspect.ApprovalState]terminal.Colour{inspect.Approved: terminal.Green, inspect.Denied: terminal.Red}[approval.State]
	}
	a.out.Table(terminal.Row{{Text: approval.ID, Colour: terminal.Bold}, state})
	caller, tool := approval.Caller, fmt.Sprintf("%s (%s risk)", approval.Tool, approval.Risk)
	if approval.Plugin != "" {
		caller += ", through the plugin " + approval.Plugin
	}
	if approval.RedirectedBy != "" {
		tool += ", chosen by the plugin " + approval.RedirectedBy
	}
	a.printFacts(
		fact{"caller", "", []string{caller}, ""},
		fact{"tool", "", []string{tool}, ""},
		fact{"asked", "", []string{approval.Time.Local().Format(time.DateTime)}, ""},
		fact{"expires", "", []string{approval.Expires.Local().Format(time.DateTime)}, ""},
		fact{"arguments", "", []string{terminal.SpellOut(approval.Args)}, ""},
	)
}
