package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (b build) String() string {
	return "plughost " + b.Version + " (" + b.Go + ", " + b.Platform + ")"
}

// release is set by the linker, in scripts/release.
var release string

// buildInfo takes the release, or else the version that the go command stamps from the tag or commit.
func buildInfo() build {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return build{cmp.Or(release, stamped, "(devel)"), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  plughost version --json",
		Run: func(*cobra.Command, []string) {
			b := buildInfo()
			a.print(b, func() { a.out.Linef("%s", b) })
		},
	}
}
