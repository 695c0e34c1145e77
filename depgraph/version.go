package depgraph

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// maxLength bounds the text of a version or a range.
const maxLength = 200

// Version is a semantic version. The zero value is 0.0.0.
type Version struct{ semver semver.Version }

// ParseVersion reads a semantic version. It allows a leading "v" and missing
// parts, so "v1.2" is 1.2.0.
func ParseVersion(text string) (Version, error) {
	if len(text) > maxLength {
		return Version{}, fmt.Errorf("found a version of %d bytes, want at most %d", len(text), maxLength)
	}
	v, err := semver.NewVersion(text)
	if err != nil {
		return Version{}, fmt.Errorf(`found %q, want a version such as "1.2.0" or "2.0.0-rc.1"`, text)
	}
	// Rebuilt from its parts, so that == does not see how it was spelled.
	return Version{*semver.New(v.Major(), v.Minor(), v.Patch(), v.Prerelease(), v.Metadata())}, nil
}

// String returns the canonical form, which has three parts and no "v".
func (v Version) String() string { return v.semver.String() }

// Compare returns -1, 0 or 1 as v is lower than, equal to or higher than other.
// Build metadata does not count.
func (v Version) Compare(other Version) int { return v.semver.Compare(&other.semver) }

// Range is a set of versions. The zero value allows every version.
type Range struct {
	text        string
	constraints *semver.Constraints
}

// ParseRange reads a range such as "^1.2" or ">=1.0 <3". Both "" and "*" allow
// every version; any other range allows prereleases only if it names one.
func ParseRange(text string) (Range, error) {
	text = strings.Join(strings.Fields(text), " ")
	if text == "" || text == "*" {
		return Range{}, nil
	}
	if len(text) > maxLength {
		return Range{}, fmt.Errorf("found a range of %d bytes, want at most %d", len(text), maxLength)
	}
	constraints, err := semver.NewConstraint(text)
	if err != nil {
		return Range{}, fmt.Errorf(`found %q, want a version range such as "^1.2", ">=1.0 <3" or "*"`, text)
	}
	return Range{text, constraints}, nil
}

// Allows reports whether v is in the range.
func (r Range) Allows(v Version) bool {
	return r.constraints == nil || r.constraints.Check(&v.semver)
}

// String returns the range as it was written, or "*" if it allows everything.
func (r Range) String() string { return cmp.Or(r.text, "*") }
