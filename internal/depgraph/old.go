package depgraph

// With this file goes: the embedded oldMissingError and e.State in errors.go.
// And resolve, in resolve.go, is renamed to Resolve.

// Choice is replaced by Plugin{Current: Incumbent, Wanted: &Wanted}, with no Wanted unless Changing.
type Choice struct {
	Wanted    Node
	Incumbent *Node
	Changing  bool
}

// Resolve takes a []Plugin; a []Choice is the old form.
func Resolve[T Plugin | Choice](list []T) Resolution {
	plugins, _ := any(list).([]Plugin)
	choices, _ := any(list).([]Choice)
	for _, c := range choices {
		if !c.Changing && c.Incumbent != nil {
			c.Incumbent = &c.Wanted
		}
		plugins = append(plugins, Plugin{Current: c.Incumbent, Wanted: &c.Wanted})
	}
	return resolve(plugins)
}

// oldMissingError gives MissingError its State, which ExplainMissing replaces.
type oldMissingError struct{ State string }
