// Command peerbench times the audit's mathematical parts beside their Python
// peers, each on one thread. Run it in the checkout's root, as
// `make bench-audit-peers` does.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"regexp"
	"runtime"
	"time"
)

var (
	modelPath  = flag.String("model", "", "the city model whose buildings the graph kernels compare")
	rasterPath = flag.String("raster", "", "the GeoTIFF to read windows from")
	buildings  = flag.Int("buildings", 40, "how many buildings to draw from the model")
	only       = flag.String("only", "", "run only the jobs whose names match this regular expression")
)

// job times one piece of work on both sides, and reports its rows.
type job struct {
	name string
	run  func(ctx context.Context) error
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	runtime.GOMAXPROCS(1)
	wanted, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("| Job | Polder, ms | Peer, ms | Ratio | Peer |\n|---|--:|--:|--:|---|")
	jobs := []job{{"kernels", timeKernels}, {"scattering", timeScattering}, {"forest", timeForest}, {"svm", timeSVM}, {"raster", timeRaster}}
	for _, j := range jobs {
		if wanted.MatchString(j.name) {
			if err := j.run(context.Background()); err != nil {
				log.Fatalf("%s: %v", j.name, err)
			}
		}
	}
}

// race repeats work for 0.3 s, as the peers do, and prints its best time beside theirs.
func race(name, peerName string, peerSeconds float64, work func() error) error {
	best := math.Inf(1)
	for began := time.Now(); time.Since(began) < 300*time.Millisecond; {
		start := time.Now()
		if err := work(); err != nil {
			return err
		}
		best = min(best, time.Since(start).Seconds())
	}
	fmt.Printf("| %s | %.2f | %.1f | %.1f× | %s |\n", name, 1e3*best, 1e3*peerSeconds, peerSeconds/best, peerName)
	return nil
}
