package install

import (
	"fmt"
	"slices"

	"github.com/plughost/plughost/host"
)

// DeployInstead ends a refusal to write a folder that not every host would load.
const DeployInstead = "keep the folder on your machine, and deploy it"

// Shadowed returns a note for a folder that has just been written, if a deployment among loaded keeps it from serving.
func Shadowed(name string, loaded []host.Status) []string {
	if !slices.ContainsFunc(loaded, func(p host.Status) bool { return p.Name == name && p.Deployed }) {
		return nil
	}
	return []string{fmt.Sprintf("this has no effect yet, since %s is deployed; deploy this folder, or undeploy %[1]s", name)}
}
