package main

import (
	"encoding/json"
	"errors"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
	"github.com/plughost/plughost/inspect"
)

// This file has what the commands that read the history share.

// queryFlag adds a flag that is passed on as the option of its name.
func queryFlag(cmd *cobra.Command, query url.Values, name, usage string) {
	cmd.Flags().Func(name, usage, func(value string) error {
		if name == "outcome" && query.Has(name) {
			value = query.Get(name) + "," + value
		}
		query.Set(name, value)
		return nil
	})
}

// An extent says how much of the history to print.
type extent struct {
	last int
	all  bool
}

func historyFlags(cmd *cobra.Command, query url.Values) *extent {
	for name, usage := range map[string]string{
		"since": "only from this `time` on: 2h, 7d, 2030-01-31 or 2030-01-31 09:00",
		"until": "only before this `time`",
	} {
		cmd.Flags().Func(name, usage, func(value string) error {
			query.Set(name, withZone(value))
			return nil
		})
	}
	cmd.Flags().Func("on", "in a fleet, only from the host with this `name`", func(name string) error {
		query.Set("host", name) // --host says whom to ask
		return nil
	})
	e := &extent{}
	cmd.Flags().IntVarP(&e.last, "last", "n", 1000, "only the newest `N`")
	cmd.Flags().BoolVar(&e.all, "all", false, "all that is kept, not only the newest")
	cmd.MarkFlagsMutuallyExclusive("last", "all")
	return e
}

// withZone reads a time without a zone as the tables print it, which is this machine's.
func withZone(text string) string {
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return at.Format(time.RFC3339Nano)
		}
	}
	return text
}

// printHistory prints the newest items that a route lists under key, and returns how many.
func printHistory[Item any](a *app, cmd *cobra.Command, r client.Request, key string, e extent, table func([]Item) []terminal.Row) (int, error) {
	if e.all {
		e.last = math.MaxInt
	}
	var pages [][]Item // the newest first
	var previous, unwritten, partial string
	for host, wanted := a.connect(), e.last; ; r.Query.Set("before", previous) {
		r.Query.Set("last", strconv.Itoa(min(wanted, inspect.MaxPage)))
		var answer map[string]json.RawMessage
		if _, err := host.Do(cmd.Context(), r, &answer); err != nil {
			return 0, inFlags(err)
		}
		var page []Item
		if err := json.Unmarshal(answer[key], &page); err != nil {
			return 0, err
		}
		unwritten = string(answer["unwritten"])
		_ = json.Unmarshal(answer["partial"], &partial) // most answers have none
		previous, pages, wanted = "", append(pages, page), wanted-len(page)
		if json.Unmarshal(answer["previous"], &previous) != nil || wanted <= 0 {
			break
		}
	}
	slices.Reverse(pages)
	items := append([]Item{}, slices.Concat(pages...)...)
	whole := map[string]any{key: items}
	if partial != "" {
		whole["partial"] = partial
	}
	if a.json {
		a.out.JSON(whole)
	} else if len(items) > 0 {
		a.out.Table(table(items)...)
	}
	if partial != "" {
		a.errOut.Linef("This is not all: %s.", partial)
	}
	if previous != "" && !cmd.Flag("last").Changed {
		a.errOut.Linef("These are the newest %d; --all shows the earlier ones too.", len(items))
	}
	if unwritten != "" {
		a.errOut.Linef(`The history cannot be written, so this lacks the latest calls, %s in all; "plughost list" says why.`, unwritten)
	}
	return len(items), nil
}

// inFlags has a refusal name flags, where the host names options.
func inFlags(err error) error {
	if refusal, ok := errors.AsType[*client.Refusal](err); ok {
		refusal.Cause.Message = queryOption.ReplaceAllString(strings.Replace(refusal.Cause.Message, "?host=", "--on", 1), "--$1")
	}
	return err
}

// withHost puts a cell after the time of a row, unless it is empty, as it is outside a fleet.
func withHost(row terminal.Row, host terminal.Cell) terminal.Row {
	if host.Text == "" {
		return row
	}
	return slices.Insert(row, 1, host)
}

// queryOption is how the host names what is a flag here.
var queryOption = regexp.MustCompile(`\?(\w+)=`)

// matching ends a sentence that says that nothing was found.
func matching(query url.Values) string {
	for name := range query {
		if name != "last" && name != "plugin" {
			return " match"
		}
	}
	return " yet"
}
