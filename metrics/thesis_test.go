package metrics_test

import (
	"math"
	"testing"

	"github.com/polder/polder/metrics"
)

// Bai (2020), tables 4.2 to 4.8 as printed, with their rows of tables 4.1 and 4.9.
var thesisTables = []struct {
	name                   string
	counts                 [][]int64
	overall, perClass, iou float64
	f1                     [4]float64
	// Three tables are printed transposed, which makes their printed mean class accuracy a mean precision.
	truePerClass float64
}{
	{"4.2", [][]int64{{12605814, 377425, 263017, 3993}, {130083, 8242652, 72551, 8205}, {1154213, 215135, 4187805, 497}, {4171, 35463, 9, 55021}},
		91.72, 81.53, 74.94, [4]float64{92.88, 95.16, 83.08, 67.77}, 0},
	{"4.3", [][]int64{{12491522, 373611, 380528, 4485}, {101575, 8207967, 131128, 12932}, {725797, 91307, 4740282, 140}, {1244, 16794, 68, 76723}},
		93.28, 89.39, 81.73, [4]float64{94.03, 95.76, 87.71, 81.14}, 0},
	{"4.4", [][]int64{{12286168, 85676, 635932, 622}, {393010, 8265197, 106283, 31115}, {565762, 95030, 4815031, 2}, {2199, 6800, 226, 63099}},
		92.97, 90.90, 79.51, [4]float64{93.59, 95.84, 87.28, 75.49}, 85.93},
	{"4.5", [][]int64{{12449649, 505497, 288765, 6235}, {77090, 8270088, 91649, 14775}, {904223, 177600, 4475384, 319}, {1060, 16248, 16, 77505}},
		92.38, 88.51, 79.98, [4]float64{93.32, 94.93, 85.95, 80.04}, 0},
	{"4.6", [][]int64{{12485661, 382648, 377977, 3860}, {95490, 8264229, 84858, 9025}, {697189, 161876, 4698144, 317}, {682, 18564, 168, 75415}},
		93.30, 89.01, 82.10, [4]float64{94.13, 95.65, 87.66, 82.22}, 0},
	{"4.7", [][]int64{{12611735, 87874, 843299, 1807}, {372161, 8281938, 104242, 18251}, {261449, 74927, 4609489, 4}, {4031, 8141, 240, 74591}},
		93.51, 91.60, 82.34, [4]float64{94.14, 96.14, 87.78, 82.12}, 88.73},
	{"4.8", [][]int64{{12518431, 75101, 761904, 897}, {431562, 8252793, 105192, 15019}, {294763, 113751, 4689956, 13}, {4889, 11636, 247, 78900}},
		93.37, 90.48, 82.46, [4]float64{94.10, 95.64, 88.03, 82.83}, 89.93},
}

func TestThesisTables(t *testing.T) {
	for _, table := range thesisTables {
		t.Run(table.name, func(t *testing.T) {
			check := func(what string, got metrics.Score, printed float64) {
				t.Helper()
				// The printed figures are good to one in their last place.
				if !(math.Abs(math.Round(1e4*float64(got))-math.Round(100*printed)) <= 1) {
					t.Errorf("%s is %.4f, printed as %.2f", what, 100*float64(got), printed)
				}
			}
			score := func(counts [][]int64) metrics.Scores {
				confusion, err := metrics.FromCounts(metrics.AHN().Names(), counts)
				if err != nil {
					t.Fatal(err)
				}
				return confusion.Scores()
			}
			scores := score(table.counts)
			check("mean class accuracy as printed", scores.MeanClassAccuracy, table.perClass)
			if table.truePerClass != 0 {
				scores = score(transposed(table.counts))
				check("mean class accuracy", scores.MeanClassAccuracy, table.truePerClass)
			}
			check("overall accuracy", scores.OverallAccuracy, table.overall)
			check("mean IoU", scores.MeanIoU, table.iou)
			for i, class := range scores.Classes {
				check("F1 of "+class.Name, class.F1, table.f1[i])
			}
		})
	}
}

func transposed(counts [][]int64) [][]int64 {
	turned := make([][]int64, len(counts))
	for _, row := range counts {
		for j, n := range row {
			turned[j] = append(turned[j], n)
		}
	}
	return turned
}
