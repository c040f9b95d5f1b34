package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"
)

func init() { register(completionCommand) }

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print a shell completion script",
		UsageText:   "polder completion bash|zsh|fish",
		Description: "For the current shell:  source <(polder completion bash)",
		Action: func(c *cli.Context) error {
			switch c.Args().First() {
			case "fish":
				script, err := c.App.ToFishCompletion()
				fmt.Fprint(c.App.Writer, script)
				return err
			case "zsh":
				fmt.Fprintln(c.App.Writer, "autoload -U +X bashcompinit && bashcompinit")
			case "bash":
			default:
				return usageErrorf(c, "name a shell: bash, zsh or fish")
			}
			writeBashCompletion(c.App.Writer, c.App)
			return nil
		},
	}
}

// writeBashCompletion lists the words in the script. urfave/cli's own script runs the half-typed command line to
// ask for them, which carries the command out when the line holds "--".
func writeBashCompletion(w io.Writer, app *cli.App) {
	fmt.Fprint(w, "_polder() {\n  local word=${COMP_WORDS[COMP_CWORD]} flags commands\n")
	fmt.Fprint(w, "  case \" ${COMP_WORDS[*]:1:$((COMP_CWORD-1))} \" in\n")
	writeBashCases(w, " ", &cli.Command{Flags: app.Flags, Subcommands: app.VisibleCommands()})
	fmt.Fprint(w, "  esac\n  [[ $word == -* ]] && commands=$flags\n")
	fmt.Fprint(w, "  COMPREPLY=($(compgen -W \"$commands\" -- \"$word\"))\n}\ncomplete -o default -F _polder polder\n")
}

func writeBashCases(w io.Writer, path string, command *cli.Command) {
	var flags, commands []string
	for _, sub := range command.VisibleCommands() {
		writeBashCases(w, path+sub.Name+" ", sub)
		commands = append(commands, sub.Name)
	}
	for _, flag := range command.VisibleFlags() {
		flags = append(flags, "--"+flag.Names()[0])
	}
	fmt.Fprintf(w, "    '%s'*) flags='%s' commands='%s' ;;\n", path, strings.Join(flags, " "), strings.Join(commands, " "))
}
