package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/plughost/plughost/agent/internal/chat"
	"github.com/plughost/plughost/host"
)

// A candidate is a skill that routing has found for a task.
type candidate struct {
	skill
	score   int         // 0 if nothing selected it, and it is there for the model to judge
	dropped atomic.Bool // its result lacked an expected field
}

// route selects the candidates. The second stage of routing is the model's choice among what is left.
func (r *run) route(ctx context.Context, profile Profile) error {
	input := chat.Text(r.input)
	folded := fold(input)
	for _, s := range r.skills() {
		if !r.mayUse(profile, s.Name, s.Category) {
			continue
		}
		matched := slices.DeleteFunc(list(s.Keywords), func(keyword string) bool { return !mentions(folded, fold(keyword)) })
		score, fits := len(matched), len(matched) > 0 || len(s.Keywords) == 0
		if can, asked := r.canHandle(ctx, s, input, matched); asked {
			score, fits = max(score, 1), can
		}
		if fits {
			r.candidates = append(r.candidates, &candidate{skill: s, score: score})
		}
	}
	slices.SortStableFunc(r.candidates, func(a, b *candidate) int { return cmp.Compare(b.score, a.score) })
	return ctx.Err()
}

// keepCalledSkills adds those that the model has called earlier in the conversation. It may have
// to call one again, now that that is approved, and "go on" has none of the skill's keywords.
func (r *run) keepCalledSkills() {
	called := map[string]bool{}
	for _, message := range r.history {
		var asked struct {
			Calls []struct{ Function struct{ Name string } } `json:"tool_calls"`
		}
		_ = json.Unmarshal(message, &asked) // what cannot be read has no calls
		for _, call := range asked.Calls {
			called[call.Function.Name] = true
		}
	}
	for _, s := range r.skills() {
		if called[s.Alias] && !slices.ContainsFunc(r.candidates, func(c *candidate) bool { return c.Name == s.Name }) {
			r.candidates = append(r.candidates, &candidate{skill: s})
		}
	}
}

// canHandle asks a skill that has such a function. One that fails cannot handle
// the task, and its log says why. A lazy plugin is not started just to be asked.
func (r *run) canHandle(ctx context.Context, s skill, input string, keywords []string) (can, asked bool) {
	if status, err := r.host.Plugin(s.Plugin); err != nil || status.State == "idle" && len(keywords) == 0 {
		return false, false
	}
	question := host.Offer{Plugin: s.Plugin, Kind: "can_handle", Name: s.offer.Name}
	answer, err := r.task.Invoke(ctx, question, object{"input": input, "skill": s.offer.Name, "keywords": keywords}, host.InvokeOptions{})
	if failure, ok := errors.AsType[*host.Error](err); ok && failure.Code == host.NotFound && failure.Plugin == "" {
		return false, false
	}
	return err == nil && string(answer) == "true", true
}

// fold returns text in one case, with single spaces between its words.
func fold(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.ToUpper(text))), " ")
}

// mentions reports whether a word of text begins with keyword. Both are folded.
// In scripts that put no spaces between words, a word may begin anywhere.
func mentions(text, keyword string) bool {
	for start := 0; keyword != ""; start++ {
		skipped := strings.Index(text[start:], keyword)
		if skipped < 0 {
			break
		}
		start += skipped
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		if !unicode.In(before, unicode.L, unicode.N) || unicode.In(before, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			return true
		}
	}
	return false
}

// dropCandidate takes a skill out of the task, and returns the aliases of those that are left.
func (r *run) dropCandidate(name string) (left []string) {
	for _, c := range r.candidates {
		if c.Name == name {
			c.dropped.Store(true)
		} else if !c.dropped.Load() {
			left = append(left, c.Alias)
		}
	}
	return left
}

// trySkills does without a model: it runs the selected skills in turn, until one
// has a result. It returns nothing if there is none to run.
func (r *run) trySkills(ctx context.Context) (output json.RawMessage, err error) {
	err = r.stage(ctx, "skills", func() (err error) {
		for _, c := range r.candidates {
			args, fillable := c.argsFor(chat.Text(r.input))
			if c.score == 0 || c.Instructions || !fillable {
				continue
			}
			r.stream.tool(c.Name)
			output, err = r.CallSkill(ctx, r.task, c.Name, args)
			if _, incomplete := errors.AsType[incompleteResult](err); !incomplete {
				break
			}
		}
		return err
	})
	return output, err
}

// argsFor fills the parameters with the input, if they ask for just one text.
func (s skill) argsFor(input string) (args object, ok bool) {
	var schema struct {
		Properties map[string]struct{ Type any }
		Required   []string
	}
	_ = json.Unmarshal(s.Parameters, &schema) // what cannot be read is not filled
	wanted := schema.Required
	if len(wanted) == 0 {
		wanted = sortedKeys(schema.Properties)
	}
	switch {
	case s.Parameters == nil:
		return object{"input": input}, true
	case len(wanted) == 1 && schema.Properties[wanted[0]].Type == "string":
		return object{wanted[0]: input}, true
	}
	return object{}, len(schema.Required) == 0
}
