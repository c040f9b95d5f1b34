// Command compare runs `polder bench` beside its peers, and writes the table and plot for docs/performance.md.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"regexp"
)

func main() {
	var r runner
	flag.StringVar(&r.polder, "polder", "build/polder", "the `program` to time")
	flag.StringVar(&r.python, "python", "python3", "the `interpreter` that has the peers")
	flag.StringVar(&r.script, "peers", "bench/peers/speed.py", "the peers' `script`")
	flag.StringVar(&r.device, "device", "cpu", "cpu or cuda")
	flag.StringVar(&r.cloud, "cloud", "", "a real LAZ `file`; without one, the rows that need it are left out")
	flag.BoolVar(&r.compile, "compile", false, "also time torch.compile")
	flag.IntVar(&r.rounds, "rounds", 1, "time both sides `N` times, and keep the round with the median ratio")
	only := flag.String("only", "", "run only the rows whose title matches this `pattern`")
	page := flag.String("page", "", "a Markdown `file` in which to replace this device's table")
	plot := flag.String("plot", "", "a `file` for the plot")
	asJSON := flag.Bool("json", false, "print every figure as JSON, in place of the table")
	flag.Parse()
	log.SetFlags(0)

	wanted, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	rows, failure := r.runAll(context.Background(), wanted)
	if *asJSON {
		err = json.NewEncoder(os.Stdout).Encode(rows)
	} else {
		_, err = os.Stdout.WriteString(table(rows))
	}
	if err == nil {
		err = failure
	}
	if err == nil && *page != "" {
		err = replaceTable(*page, r.device, table(rows))
	}
	if err == nil && *plot != "" {
		err = drawRatios(*plot, rows)
	}
	if err != nil {
		log.Fatal(err)
	}
}
