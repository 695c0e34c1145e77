package replica

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plughost/plughost/fleet"
	"github.com/plughost/plughost/internal/statedir"
)

// Foreign is the error of a database that belongs to another fleet than the state folder.
type Foreign struct{ error }

func isForeign(err error) bool { return errors.As(err, new(Foreign)) }

// errSplit refuses to found a second fleet with what the first has deployed. That is most often a slip in one host's settings.
func (r *Replica) errSplit() error {
	now := "it has no `database` setting"
	if r.Store.Address() != "" {
		now = "nothing was ever deployed to the one at " + r.Store.Address()
	}
	return Foreign{fmt.Errorf("this host has followed the database at %s, but %s: mend the setting, or to leave that fleet and keep its plugins, stop this host and delete %s",
		r.address, now, r.Loader.Dir.Path(statedir.Fleet, addressFile))}
}

// checkForeign refuses to join another fleet by a slip, or if a change that this host knows of would be lost.
// The hosts of a fleet that is moving pass, as long as nothing has changed on the way.
func (r *Replica) checkForeign(state fleet.State) error {
	theirs, err := r.decode(state)
	if err != nil {
		return err
	}
	either := maps.Clone(theirs)
	maps.Copy(either, r.agreed)
	moved := r.address != r.Store.Address()
	var differing, lost []string
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if ours, other := r.agreed[name], theirs[name]; ours.ID() != other.ID() {
			differing = append(differing, name)
			if other == nil || moved && ours != nil && ours.Last.Time.After(other.Last.Time) {
				lost = append(lost, name)
			}
		}
	}
	const foreign = "the database is another fleet's than this host has followed"
	switch {
	case lost != nil:
		return Foreign{fmt.Errorf("%s, and lacks the last change of %s: mend the `database` setting, or make that change there, or to join without it, stop this host and delete %s",
			foreign, strings.Join(lost, ", "), r.Loader.Dir.Path(statedir.Fleet))}
	case differing != nil && moved && r.address != "":
		return Foreign{fmt.Errorf("%s at %s, and differs in %s: mend the `database` setting, or to join that fleet, stop this host and delete %s",
			foreign, r.address, strings.Join(differing, ", "), r.Loader.Dir.Path(statedir.Fleet, addressFile))}
	case differing != nil:
		r.Log().Warn().Str("database", r.Store.Address()).Strs("plugins", differing).Msg(foreign + ": its versions and configs take the place of this host's")
	}
	return nil
}
