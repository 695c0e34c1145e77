package manifest

import (
	"regexp"
	"strconv"

	"github.com/plughost/plughost/internal/jsondoc"
)

// Permissions is what a confined plugin may reach. The paths are as written.
type Permissions struct {
	Network     bool
	Read, Write []string
}

func (r *reader) permissions(node *jsondoc.Node) *Permissions {
	if node == nil {
		return nil
	}
	fields := r.object(node, `an object such as {"network": false, "read": ["/srv/notes"]}`)
	defer fields.close()
	return &Permissions{
		Network: r.flag(fields.field("network"), false),
		Read:    r.paths(fields.field("read")),
		Write:   r.paths(fields.field("write")),
	}
}

func (r *reader) paths(node *jsondoc.Node) (paths []string) {
	for _, item := range r.list(node, `a list of paths, such as ["/srv/notes"]`) {
		paths = append(paths, r.textThat(item, "the path of a file or folder", func(path string) bool {
			return path != "" && hasNoNUL(path)
		}))
	}
	return paths
}

var memorySize = regexp.MustCompile(`^([1-9][0-9]{0,5}) ?([MG])i?B$`)

func (r *reader) memoryLimit(limits *jsondoc.Node) int64 {
	fields := r.object(limits, `an object such as {"memory": "256MB"}`)
	defer fields.close()
	size := r.textThat(fields.field("memory"), `a whole number of MB or GB in quotes, such as "256MB"`, memorySize.MatchString)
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
