package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

func printJSON(w io.Writer, results []result) error {
	groups := map[string]map[string]float64{"ratios": {}}
	for _, r := range results {
		group := "ratios"
		if r.atMost > 0 {
			group = "growth"
		}
		if groups[group] == nil {
			groups[group] = map[string]float64{}
		}
		groups[group][r.key] = math.Round(r.value()*100) / 100
	}
	return json.NewEncoder(w).Encode(groups)
}

func printTable(w io.Writer, results []result) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KEY\tRESULT\tTARGET\t\tUNIT\tMEASURED\tAGAINST\tBESIDE")
	for _, r := range results {
		outcomes := map[bool]string{true: "met", false: "MISSED"}
		var target, outcome string
		if r.atLeast > 0 {
			target, outcome = fmt.Sprint("≥ ", r.atLeast), outcomes[r.value() >= r.atLeast]
		} else if r.atMost > 0 {
			target, outcome = fmt.Sprint("≤ ", r.atMost), outcomes[r.value() <= r.atMost]
		}
		fmt.Fprintf(table, "%s\t%.2f\t%s\t%s\t%s\t%s\t%s\t%s\n",
			r.key, r.value(), target, outcome, r.unit, list(r.ours), list(r.baselines...), list(r.extras...))
	}
	return table.Flush()
}

func list(scores ...score) string {
	var parts []string
	for _, s := range scores {
		decimals := 1
		if s.value >= 100 {
			decimals = 0
		}
		parts = append(parts, s.name+" "+strconv.FormatFloat(s.value, 'f', decimals, 64))
	}
	return strings.Join(parts, ", ")
}
