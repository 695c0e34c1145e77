package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/plughost/plughost/host"
)

const (
	mostCompared   = 10_000
	rolloutExample = "{compare: 200, canary: [5, 25]}"
)

// Rollouts says, by plugin, how its new code has to prove itself.
type Rollouts map[string]host.Rollout

// rollouts refuses whatever would ask for a rollout and give none, since new code would then serve untried.
func (d *decoder) rollouts(node *yaml.Node, field string) Rollouts {
	if node.Kind != yaml.MappingNode {
		d.mismatch(node, field, "must give each plugin its rollout, such as {tax: "+rolloutExample+"}")
		return nil
	}
	all := Rollouts{}
	d.eachKey(node, field, func(key, value *yaml.Node, field string) {
		value = cmp.Or(value.Alias, value)
		switch _, typo := cutTypo(key.Value); {
		case typo != "":
			d.report(key, field, "%s", typo)
		case strings.ContainsAny(key.Value, "*/,"):
			d.report(key, field, "must be the name of one plugin, as in its manifest; give each a line of its own")
		case value.Kind != yaml.MappingNode && (key.Value == "compare" || key.Value == "canary"):
			d.report(key, field, "belongs under a plugin's name, as in tax: %s", rolloutExample)
		default:
			all[key.Value] = d.rollout(key, value, field)
		}
	})
	return all
}

func (d *decoder) rollout(key, value *yaml.Node, field string) host.Rollout {
	var written struct {
		Compare sampleSize
		Canary  shares
	}
	before := len(d.problems)
	if value.Kind == yaml.MappingNode {
		d.section(value, reflect.ValueOf(&written).Elem(), field)
	}
	if len(d.problems) == before && written.Compare == 0 && len(written.Canary) == 0 {
		d.report(key, field, "needs compare, canary or both, such as %s; for no rollout, remove it", rolloutExample)
	}
	return host.Rollout{Compare: int(written.Compare), Canary: written.Canary}
}

type sampleSize int

func (s *sampleSize) UnmarshalText(text []byte) error {
	calls, err := strconv.Atoi(string(text))
	if err != nil || calls < 1 || calls > mostCompared {
		return fmt.Errorf("must be a number of calls from 1 to %d, such as 200, or be left out", mostCompared)
	}
	*s = sampleSize(calls)
	return nil
}

// shares are the percentages of a canary. They may have their sign, and need no brackets.
type shares []int

func (d *decoder) shares(node *yaml.Node, field string) (list shares) {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	for _, item := range items {
		if item = cmp.Or(item.Alias, item); isNull(item) {
			continue
		}
		for text := range strings.SplitSeq(item.Value, ",") {
			share, err := parseShare(text)
			if err != nil {
				d.mismatch(item, field, err.Error())
				return nil
			}
			if last := len(list) - 1; last >= 0 && share <= list[last] {
				d.report(item, field, "each share must be larger than the one before, as in [5, 25], found %d after %d", share, list[last])
				return nil
			}
			list = append(list, share)
		}
	}
	return list
}

func parseShare(text string) (int, error) {
	const rule = "must be whole percentages from 1 to 100, such as [5, 25]"
	number, signed := strings.CutSuffix(strings.TrimSpace(text), "%")
	if share, err := strconv.Atoi(strings.TrimSpace(number)); err == nil && share >= 1 && share <= 100 {
		return share, nil
	}
	// 0.5 may be meant as a half, or as half a percent.
	if fraction, err := strconv.ParseFloat(number, 64); err == nil && !signed && fraction >= 0.01 && fraction <= 1 {
		return 0, fmt.Errorf("%s (for %[2]v%%, write %[2]v)", rule, math.Round(100*fraction))
	}
	return 0, errors.New(rule)
}
