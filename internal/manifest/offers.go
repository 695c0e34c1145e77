package manifest

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/plughost/plughost/internal/jsondoc"
)

// modelPunctuation may be part of a model's id, as in "meta/llama3.2:1b".
const modelPunctuation = "-.:/"

// Offer is a model, a skill or a slot. Its handler is Kind + "/" + Name.
type Offer struct {
	// Kind is "model", "skill" or "slot".
	Kind, Name string
	// Spec is the checked object as written, or {"name": Name} for a slot.
	Spec    json.RawMessage
	Timeout time.Duration
}

// offers reads a list of objects, whose own fields and name come from describe.
func (r *reader) offers(kind string, node *jsondoc.Node, example string, describe func(*object) string) (offers []Offer) {
	seen := map[string]int{}
	for _, item := range r.list(node, "a list of "+kind+"s, such as ["+example+"]") {
		fields := r.object(item, "an object such as "+example)
		offer := Offer{Kind: kind, Name: describe(fields), Spec: item.JSON()}
		offer.Timeout = r.timeout(fields.field("timeout"), r.manifest.Timeout)
		r.text(fields.field("description"))
		fields.close()
		if r.firstUse(seen, offer.Name, item) {
			offers = append(offers, offer)
		}
	}
	return offers
}

func (r *reader) models(node *jsondoc.Node) []Offer {
	return r.offers("model", node, `{"id": "small"}`, func(fields *object) string {
		for _, limit := range r.object(fields.field("limits"), `an object such as {"context_tokens": 8192}`).members() {
			r.integer(limit, 1, maxInteger, 0)
		}
		r.words(fields.field("abilities"), `a list such as ["tools", "stream"]`)
		return r.name(fields.required("id", "small"), modelPunctuation)
	})
}

func (r *reader) skills(node *jsondoc.Node) []Offer {
	return r.offers("skill", node, `{"name": "search_notes"}`, func(fields *object) string {
		r.text(fields.field("category"))
		r.words(fields.field("keywords"), `a list such as ["note", "look up"]`)
		r.words(fields.field("expects"), `a list of the result's fields, such as ["matches"]`)
		r.schema(fields.field("parameters"))
		for _, role := range r.object(fields.field("tools"), `roles with their tools, such as {"search": ["index/find", "grep"]}`).members() {
			for _, tool := range r.nonEmptyList(role, `a list of tools to try in order, such as ["index/find", "grep"]`) {
				r.textThat(tool, `the name of a tool, as "plugin/tool" or "tool"`, isToolName)
			}
		}
		return r.handlerName(fields.required("name", "search_notes"), namePunctuation)
	})
}

func isToolName(name string) bool {
	first, second, qualified := strings.Cut(name, "/")
	return isName(first, namePunctuation) && (!qualified || isName(second, namePunctuation))
}

func (r *reader) slots(node *jsondoc.Node) (offers []Offer) {
	slots := []string{"prompt_generator", "model_requester", "response_parser", "tool_manager", "session"}
	seen := map[string]int{}
	for _, item := range r.list(node, `a list of slots, such as ["session"]`) {
		name := r.textThat(item, `one of "`+strings.Join(slots, `", "`)+`"`, func(name string) bool { return slices.Contains(slots, name) })
		if r.firstUse(seen, name, item) {
			offers = append(offers, Offer{"slot", name, jsondoc.Encode(map[string]any{"name": name}), r.manifest.Timeout})
		}
	}
	return offers
}
