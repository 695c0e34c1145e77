package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plughost/plughost/cmd/plughost/internal/scaffold"
)

func (a *app) newCommand() *cobra.Command {
	language := scaffold.Python
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Write a small working plugin to start from",
		Long: `Write a small working plugin, with a tool, a hook, a config and example calls.

It goes into the first plugin directory, where a running host picks it up.
Nothing is downloaded, and nothing is overwritten.`,
		Example: `  plughost new hello
  plughost new hello --lang go --plugins ~/plugins`,
		SuggestFor:        []string{"init", "create", "scaffold"},
		Args:              cobra.MatchAll(argsFromUse, func(_ *cobra.Command, args []string) error { return scaffold.CheckName(args[0]) }),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(_ *cobra.Command, args []string) error { return a.scaffold(args[0], language) },
	}
	cmd.Flags().TextVar(&language, "lang", language, "the `LANGUAGE`: python, js, ts or go")
	_ = cmd.RegisterFlagCompletionFunc("lang", cobra.FixedCompletions(scaffold.Languages(), cobra.ShellCompDirectiveNoFileComp))
	a.pluginsFlag(cmd, "the `DIR` to put its folder in (default ./plugins, or the first of the settings)")
	return cmd
}

func (a *app) scaffold(name string, language scaffold.Language) error {
	s, err := a.inputs.Load()
	if err != nil && a.inputs.Directories == nil {
		return err
	}
	if len(s.Directories()) == 0 {
		return errors.New("the settings name no plugin directory: name one with --plugins")
	}
	made, err := scaffold.Write(name, language, s.Directories())
	if err != nil {
		return err
	}
	a.print(made, func() {
		dir := relativePath(made.Dir)
		a.out.Linef("Made %s, with its code in %s. To try it:\nplughost test %s", dir, made.Entry, shellQuote(dir))
		a.out.Linef("And while \"plughost serve\" runs:\nplughost call %s/greet '{\"name\": \"Ada\"}'", name)
	})
	return nil
}

func shellQuote(path string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"
	if strings.Trim(path, plain) == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
