// Command plughost runs plugins, and operates a running host.
package main

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/client"
	"github.com/plughost/plughost/cmd/plughost/internal/settings"
	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// errReported fails a command that has already printed why.
var errReported = errors.New("failed")

type app struct {
	inputs      settings.Inputs
	host        string // the URL of the host to talk to, or "" for that of the state folder
	json        bool
	out, errOut *terminal.Printer
	// usageOK is set once the command line has been accepted. An earlier error is wrong usage.
	usageOK bool
}

func main() {
	a := &app{out: terminal.NewPrinter(os.Stdout), errOut: terminal.NewPrinter(os.Stderr)}
	a.inputs.TakeDatabase()
	cmd, err := a.root().ExecuteC()
	switch err = errors.Join(err, a.out.Err()); {
	case err == nil:
	case a.usageOK:
		a.report(err)
		os.Exit(exitFailure)
	default:
		a.errOut.Linef("plughost: %v", err)
		a.errOut.Linef("See %q.", strings.TrimSuffix(cmd.CommandPath(), " help")+" --help")
		os.Exit(exitUsage)
	}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "plughost",
		Short: "Run plugins that reload without a dropped call, and roll back with one command",
		Example: `  plughost new hello
  plughost serve
  plughost list
  plughost call hello/greet '{"name": "Ada"}'
  plughost rollback hello`,
		Version:       buildInfo().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cmd.GroupID != "" { // help, version and completion have no use for a host
				err = a.chooseHost(cmd)
			}
			a.usageOK = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.inputs.File, "config", "", "the settings `FILE` (default ./config.yaml, if there is one)")
	flags.StringVar(&a.inputs.StateDir, "state", "", "the host's state `DIR` (default ./.plughost, or state_dir of the settings)")
	flags.StringVar(&a.host, "host", "", "the `URL` of a host to talk to, with the token in PLUGHOST_TOKEN (default PLUGHOST_HOST)")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	_ = root.MarkPersistentFlagDirname("state") // fails only for a flag that does not exist

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(withDefaultArgs(cmd))
		}
	}
	group("Run", annotate(a.serveCommand(), standsAlone), a.mcpCommand())
	group("Add", a.addCommand(), a.updateCommand(), a.importCommand())
	group("Deploy", a.deployCommand(), a.undeployCommand(), a.hostsCommand())
	group("Write", annotate(a.newCommand(), worksHere), annotate(a.checkCommand(), worksHere), annotate(a.testCommand(), worksHere))
	group("Inspect", a.listCommand(), a.showCommand(), a.graphCommand(), a.logsCommand(), a.journalCommand(), a.callsCommand(), a.uiCommand())
	group("Change", a.configCommand(), a.reloadCommand(), a.rollbackCommand(), a.promoteCommand(), a.enableCommand(), a.disableCommand(), a.loginCommand(), a.logoutCommand())
	group("Call", a.callCommand(), a.emitCommand(), a.runCommand())
	group("Share", annotate(a.tokenCommand(), standsAlone), a.approvalsCommand(), a.approveCommand(), a.denyCommand())
	root.AddCommand(withDefaultArgs(a.versionCommand()))
	root.SetVersionTemplate(buildInfo().String() + "\n")
	tightenUsage(root)
	return root
}

func (a *app) pluginsFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringArrayVar(&a.inputs.Directories, "plugins", nil, usage)
	_ = cmd.MarkFlagDirname("plugins") // fails only for a flag that does not exist
}

// report prints a failure: always for people, and with --json for programs too.
func (a *app) report(err error) {
	if errors.Is(err, errReported) {
		return
	}
	refusal := asRefusal(err)
	if a.json {
		a.out.JSON(refusal)
	} else if refusal.Trace != nil {
		a.printTrace(refusal.Trace)
	}
	a.errOut.Linef("plughost: %v", err)
}

func asRefusal(err error) *client.Refusal {
	refusal, refused := errors.AsType[*client.Refusal](err)
	if !refused {
		refusal = &client.Refusal{}
		refusal.Cause.Code, refusal.Cause.Message = "failed", err.Error()
	}
	return refusal
}

// failUnless ends a command whose report has been printed.
func failUnless(ok bool) error {
	if ok {
		return nil
	}
	return errReported
}

func (a *app) print(answer any, printText func()) {
	if a.json {
		a.out.JSON(answer)
	} else {
		printText()
	}
}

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
