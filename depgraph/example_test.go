package depgraph_test

import (
	"fmt"
	"log"

	"github.com/plughost/plughost/depgraph"
)

// An upgrade that would break a dependent is refused, and the current version stays.
func Example() {
	version := func(text string) depgraph.Version {
		v, err := depgraph.ParseVersion(text)
		if err != nil {
			log.Fatal(err)
		}
		return v
	}
	firstMajor, err := depgraph.ParseRange("^1.0")
	if err != nil {
		log.Fatal(err)
	}

	resolution := depgraph.Resolve([]depgraph.Plugin{
		{Current: &depgraph.Node{Name: "notes", Needs: []depgraph.Need{{Name: "storage", Range: firstMajor}}}},
		{
			Current: &depgraph.Node{Name: "storage", Version: version("1.4.0")},
			Wanted:  &depgraph.Node{Name: "storage", Version: version("2.0.0")},
		},
	})
	fmt.Println(resolution.Order)
	fmt.Println(resolution.Refused["storage"])
	// Output:
	// [storage notes]
	// version 2.0.0 would break "notes", which needs "storage" ^1.0 (update or disable what depends on it)
}

func ExampleOrder() {
	fmt.Println(depgraph.Order([]depgraph.Node{
		{Name: "alerts", Needs: []depgraph.Need{{Name: "mail"}, {Name: "pager", Optional: true}}},
		{Name: "mail"},
		{Name: "clock"},
	}))
	// Output: [clock mail alerts]
}

func ExampleExplainMissing() {
	resolution := depgraph.Resolve([]depgraph.Plugin{
		{Wanted: &depgraph.Node{Name: "notes", Needs: []depgraph.Need{{Name: "storage"}}}},
	})
	fmt.Println(depgraph.ExplainMissing(resolution.Blocked["notes"], func(name string) string {
		return "not installed; add " + name + " first"
	}))
	// Output: needs "storage", which is not installed; add storage first
}
