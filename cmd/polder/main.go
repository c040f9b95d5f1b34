// Polder labels airborne lidar as ground, building, water or other, and audits 3D building models.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// commands holds constructors, since urfave/cli keeps the state of a run inside a command's flags.
var commands []func() *cli.Command

func register(command func() *cli.Command) { commands = append(commands, command) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// run carries out one command line and returns its exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	app := newApp()
	app.Writer, app.ErrWriter = stdout, stderr
	args, err := flagsFirst(&cli.Command{Name: app.Name, Subcommands: app.Commands}, args)
	if err == nil {
		err = app.RunContext(ctx, append([]string{app.Name}, args...))
	}
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		fmt.Fprintln(stderr, "polder: interrupted")
		return exitInterrupted
	}
	fmt.Fprintln(stderr, "polder:", err)
	if errors.As(err, new(usageError)) {
		return exitUsage
	}
	return exitFailure
}

func newApp() *cli.App {
	app := &cli.App{
		Name:                      "polder",
		Usage:                     "label airborne lidar and audit 3D building models",
		UsageText:                 "polder COMMAND [FILE...] [FLAG...]",
		Version:                   version(),
		Action:                    rejectUnknownCommand,
		OnUsageError:              explainUsageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // run reports errors; the library would exit
		DisableSliceFlagSeparator: true,                         // file names may hold commas
	}
	for _, command := range commands {
		app.Commands = append(app.Commands, command())
	}
	slices.SortFunc(app.Commands, func(a, b *cli.Command) int { return strings.Compare(a.Name, b.Name) })
	applyConventions(app.Commands)
	return app
}

func applyConventions(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError = explainUsageError
		command.HideHelpCommand = true // or a file named "h" would ask for help
		if command.Action == nil {
			command.Action = rejectUnknownCommand
		}
		for _, flag := range command.Flags {
			if toggle, ok := flag.(*cli.BoolFlag); ok && !toggle.Value {
				toggle.DisableDefaultText = true
			}
		}
		applyConventions(command.Subcommands)
	}
}
