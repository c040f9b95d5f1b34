package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// usageError is a mistake in the command line itself.
type usageError struct{ error }

// usageErrorf returns an error that points to the help of the command being run.
func usageErrorf(c *cli.Context, format string, args ...any) error {
	return usageError{fmt.Errorf("%w; see %s --help", fmt.Errorf(format, args...), c.Command.HelpName)}
}

func explainUsageError(c *cli.Context, err error, _ bool) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return usageErrorf(c, "%w", err)
	}
	if nearest := cli.SuggestFlag(c.Command.Flags, name, false); nearest != "" {
		return usageErrorf(c, "there is no flag --%s (did you mean %s?)", name, nearest)
	}
	return usageErrorf(c, "there is no flag --%s", name)
}

func rejectUnknownCommand(c *cli.Context) error {
	if c.Args().Present() {
		return usageErrorf(c, "there is no command %q", c.Args().First())
	}
	if c.Command.Name == c.App.Name {
		return cli.ShowAppHelp(c)
	}
	return cli.ShowSubcommandHelp(c)
}

// requireFlags stands in for a flag's Required field, which prints the whole help before its error.
func requireFlags(c *cli.Context, names ...string) error {
	for _, name := range names {
		if !c.IsSet(name) {
			return usageErrorf(c, "--%s is needed", name)
		}
	}
	return nil
}

// requireArgs checks that there is one file name for each of names.
func requireArgs(c *cli.Context, names ...string) error {
	if c.NArg() != len(names) {
		return usageErrorf(c, "expected %s, but got %d file names", strings.Join(names, " "), c.NArg())
	}
	return nil
}

// flagsFirst moves a command's flags in front of its file names, since urfave/cli stops at the first file name.
func flagsFirst(command *cli.Command, args []string) ([]string, error) {
	if len(args) > 0 {
		if sub := command.Command(args[0]); sub != nil {
			rest, err := flagsFirst(sub, args[1:])
			return append([]string{args[0]}, rest...), err
		}
	}
	var flags, files []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			files = append(files, args[i+1:]...)
			i = len(args)
		case arg == "-h" || arg == "--help":
			return []string{arg}, nil // file names beside it would be taken for help topics
		case len(arg) < 2 || arg[0] != '-':
			files = append(files, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case i+1 == len(args):
			return nil, usageError{fmt.Errorf("%s needs a value", arg)}
		default:
			flags = append(flags, arg, args[i+1])
			i++
		}
	}
	return slices.Concat(flags, []string{"--"}, files), nil
}

func takesValue(command *cli.Command, name string) bool {
	for _, flag := range command.Flags {
		if documented, ok := flag.(cli.DocGenerationFlag); ok && slices.Contains(flag.Names(), name) {
			return documented.TakesValue()
		}
	}
	return false
}
