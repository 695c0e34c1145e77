package settings_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestRollouts(t *testing.T) {
	const shares = "config.yaml:2: rollouts.tax.canary: must be whole percentages from 1 to 100, such as [5, 25]"
	const empty = "config.yaml:2: rollouts.tax: needs compare, canary or both, such as {compare: 200, canary: [5, 25]}"
	for text, want := range map[string]string{
		"tax: {compare: 200, canary: [5, 25]}":   "map[tax:{200 [5 25]}]",
		"tax: {compare: 10000, canary: []}":      "map[tax:{10000 []}]",
		"tax: {canary: 5}":                       "map[tax:{0 [5]}]",
		"tax: {canary: [5%, 25 %, 100]}":         "map[tax:{0 [5 25 100]}]",
		"tax:\n    canary: 5, 25":                "map[tax:{0 [5 25]}]",
		"a: &same {compare: 1}\n  canary: *same": "map[a:{1 []} canary:{1 []}]",

		"tax: {canary: [25, 5]}":              "config.yaml:2: rollouts.tax.canary: each share must be larger than the one before, as in [5, 25], found 5 after 25",
		"tax:\n    canary:\n    - 5\n    - 5": "config.yaml:5: rollouts.tax.canary: each share must be larger",
		"tax: {canary: [0.05]}":               shares + ` (for 5%, write 5), found "0.05"`,
		"tax: {canary: [0.5%]}":               shares + `, found "0.5%"`,
		"tax: {canary: [0, 5]}":               shares + `, found "0"`,
		"tax: {canary: [101]}":                shares + `, found "101"`,
		"tax: {canary: true}":                 shares + `, found "true"`,
		"tax: {canary: [{weight: 5}]}":        shares + ", found a section",
		"tax: {compare: true}":                `config.yaml:2: rollouts.tax.compare: must be a number of calls from 1 to 10000, such as 200, or be left out, found "true"`,
		"tax: {compare: 10001}":               "config.yaml:2: rollouts.tax.compare: must be a number of calls from 1 to 10000",
		"tax: {compare: 1, canery: [5]}":      `config.yaml:2: rollouts.tax.canery: unknown setting; did you mean "canary"?`,
		"tax:":                                empty,
		"tax: true":                           empty,
		"tax: {compare: , canary: []}":        empty,
		"canary: [5]":                         "config.yaml:2: rollouts.canary: belongs under a plugin's name",
		"tax/total: {compare: 5}":             "config.yaml:2: rollouts.tax/total: must be the name of one plugin",
		"'*': {compare: 5}":                   "config.yaml:2: rollouts.*: must be the name of one plugin",
		"- tax":                               "config.yaml:2: rollouts: must give each plugin its rollout",
		"tax: {compare: 1}\nrollout: {a: }":   `config.yaml:3: rollout: unknown setting; did you mean "rollouts"?`,
	} {
		s, err := load(t, "rollouts:\n  "+text)
		got := fmt.Sprint(s.Host().Rollouts)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}
