package manifest

import (
	"regexp"
	"strconv"

	"github.com/plughost/plughost/internal/jsondoc"
)

// Permissions is what a confined plugin may reach.
type Permissions struct {
	// Network allows it to use the network.
	Network bool
	// Read and Write hold the paths of files and folders, as they are written.
	Read, Write []string
}

func (r *reader) permissions(node *jsondoc.Node) *Permissions {
	if node == nil {
		return nil
	}
	fields := r.Object(node, `an object such as {"network": false, "read": ["/srv/notes"]}`)
	defer fields.Close()
	return &Permissions{
		Network: r.flag(fields.Field("network"), false),
		Read:    r.paths(fields.Field("read")),
		Write:   r.paths(fields.Field("write")),
	}
}

func (r *reader) paths(node *jsondoc.Node) []string {
	items := r.List(node, `a list of paths, such as ["/srv/notes"]`)
	return r.texts(items, "the path of a file or folder", func(path string) bool { return path != "" && checkNoNUL(path) == nil })
}

var memorySize = regexp.MustCompile(`^([1-9][0-9]{0,5}) ?([MG])i?B$`)

func (r *reader) memoryLimit(limits *jsondoc.Node) int64 {
	fields := r.Object(limits, `an object such as {"memory": "256MB"}`)
	defer fields.Close()
	size := r.TextThat(fields.Field("memory"), `a whole number of MB or GB in quotes, such as "256MB"`, memorySize.MatchString)
	if size == "" {
		return 0
	}
	parts := memorySize.FindStringSubmatch(size)
	count, _ := strconv.ParseInt(parts[1], 10, 64) // at most six digits
	if parts[2] == "G" {
		return count << 30
	}
	return count << 20
}
