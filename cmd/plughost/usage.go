package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plughost/plughost/internal/suggest"
)

// argsFromUse accepts the arguments that cmd's Use line names. Those in brackets are optional.
func argsFromUse(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	if len(args) > len(names) {
		return fmt.Errorf("unexpected argument %q; the usage is: plughost %s", args[len(names)], cmd.Use)
	}
	for i, name := range names {
		given := i < len(args) && args[i] != ""
		if !given && !strings.HasPrefix(name, "[") {
			return fmt.Errorf("%s is missing; the usage is: plughost %s", name, cmd.Use)
		}
		if given && strings.Trim(name, "[]") == "NAME" && strings.Contains(args[i], "/") {
			return fmt.Errorf("NAME is a plugin's name, not a path; did you mean %q?", filepath.Base(args[i]))
		}
	}
	return nil
}

// withDefaultArgs makes cmd check its arguments against its Use line, unless it
// has a check of its own. One that takes no arguments completes none.
func withDefaultArgs(cmd *cobra.Command) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = argsFromUse
	}
	if cmd.Use == cmd.Name() {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	return cmd
}

// tightenUsage turns into errors the mistakes that cobra answers with a help
// page and exit code 0, and suggests a flag for a mistyped one.
func tightenUsage(root *cobra.Command) {
	root.SetFlagErrorFunc(suggestFlag)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
	completion, _, _ := root.Find([]string{"completion"})
	completion.Example = "  source <(plughost completion bash)"
	completion.Args = func(*cobra.Command, []string) error { return errors.New("name a shell: bash, zsh, fish or powershell") }
	completion.Run = func(*cobra.Command, []string) {} // cobra checks the arguments only of what can run
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if name := nearest(unknown.GetSpecifiedName(), names); name != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, name)
	}
	return err
}

// nearest returns the name that typed is most likely a typo of, or "".
func nearest(typed string, names []string) string {
	name, _ := suggest.Nearest(typed, names, min(len(typed)/2, 2))
	return name
}
