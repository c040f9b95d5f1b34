package main

import (
	"encoding/json"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/internal/quantity"
)

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print the result as JSON on standard output"}
}

func printJSON(c *cli.Context, value any) error {
	encoder := json.NewEncoder(c.App.Writer)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// notef writes one line that is not part of the result. While a progress.Display is open, use its Printf.
func notef(c *cli.Context, format string, args ...any) {
	fmt.Fprintf(c.App.ErrWriter, format+"\n", args...)
}

func outputFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: usage, TakesFile: true}
}

func overwriteFlag() cli.Flag {
	return &cli.BoolFlag{Name: "overwrite", Usage: "replace outputs that exist"}
}

// sizeFlag takes a size such as 512MiB or 2G. sizeOf reads it.
func sizeFlag(name, usage string, defaultBytes int64) cli.Flag {
	return &cli.GenericFlag{Name: name, Usage: usage, Value: new(quantity.Bytes(defaultBytes))}
}

func sizeOf(c *cli.Context, name string) int64 { return int64(*c.Generic(name).(*quantity.Bytes)) }

// shardFlag takes i/n, with i from 0 to n-1. shardOf reads it.
func shardFlag(usage string) cli.Flag {
	return &cli.GenericFlag{Name: "shard", Usage: usage, Value: &shard{count: 1}}
}

func shardOf(c *cli.Context) (index, count int) {
	s := c.Generic("shard").(*shard)
	return s.index, s.count
}

type shard struct{ index, count int }

func (s *shard) String() string { return fmt.Sprintf("%d/%d", s.index, s.count) }

func (s *shard) Set(text string) error {
	if _, err := fmt.Sscanf(text+"\n", "%d/%d\n", &s.index, &s.count); err != nil || s.index < 0 || s.index >= s.count {
		return fmt.Errorf("write i/n with i from 0 to n-1, such as 0/8")
	}
	return nil
}
