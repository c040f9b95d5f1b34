package audit

import (
	"fmt"
	"runtime/metrics"
	"testing"

	"github.com/polder/polder/audit/citymodel"
)

// BenchmarkCheck repeats the real Delft buildings that the real surface model covers, as one CityJSONSeq.
func BenchmarkCheck(b *testing.B) {
	area := Area{
		Models: []string{realData(b, "buildings/delft_3dbag_5910_lod22.city.json")},
		DSM:    []string{realData(b, "buildings/delft_ahn3_dsm50cm_bk.tif")},
	}
	covered := only(checkAll(b, nil, area), func(*Result) bool { return true })
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			buildings := make([]*citymodel.Building, count)
			for i := range buildings {
				buildings[i] = covered[i%len(covered)].Building
			}
			area.Models = []string{saveBuildings(b, buildings)}
			live, peak := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(0)
			for b.Loop() {
				if err := Check(b.Context(), must(Bundled()), area, func(*Result) error {
					metrics.Read(live)
					peak = max(peak, live[0].Value.Uint64())
					return nil
				}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(count*b.N)/b.Elapsed().Seconds(), "buildings/s")
			b.ReportMetric(float64(peak)/1e6, "peak-live-MB")
		})
	}
}
