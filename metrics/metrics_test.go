package metrics_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/polder/polder/metrics"
)

func TestDefaultScheme(t *testing.T) {
	lookup := metrics.AHN().Lookup()
	for class, codes := range map[int8][]uint8{0: {1, 3, 4, 5, 14, 63}, 1: {2, 17, 26}, 2: {6}, 3: {9}, metrics.NoClass: {0, 7, 18, 64, 255}} {
		for _, code := range codes {
			if lookup[code] != class {
				t.Errorf("code %d maps to %d, want %d", code, lookup[code], class)
			}
		}
	}
}

func TestSchemeSurvivesTextAndJSON(t *testing.T) {
	parsed, err := metrics.ParseClasses(metrics.AHN().String())
	if err != nil || !parsed.Equal(metrics.AHN()) {
		t.Errorf("from text: %v, %v", parsed, err)
	}
	data, _ := json.Marshal(metrics.AHN())
	var decoded metrics.Classes
	if err := json.Unmarshal(data, &decoded); err != nil || decoded.Validate() != nil || !decoded.Equal(metrics.AHN()) {
		t.Errorf("from %s: %v, %v", data, decoded, err)
	}
}

func TestMappingsAsTyped(t *testing.T) {
	const want = "ground=2,17; high growth=5,3-4"
	for _, mapping := range []string{want, "ground=2,17,high growth=5,4,3", " ground = 2, 17 high growth: 5 3-4;", "ground=2+17\r\nhigh growth=5,3-5\r\nIgnore=9\r\n"} {
		if classes, err := metrics.ParseClasses(mapping); err != nil || classes.String() != want {
			t.Errorf("%q gave %q, %v", mapping, classes, err)
		}
	}
}

func TestBadMappingsNameTheCause(t *testing.T) {
	for mapping, cause := range map[string]string{
		"": "NAME=CODES", "2=ground": "NAME=CODES", "a=1": "2 to 64", "a=1;b=1": "in both", "a=1;A=2": "twice",
		"a=1;b=256": `"256"`, "a=1;b=5-3": `"5-3"`, "a=1;b=*": "needs a code", "a=1,*;b=2,*": "only one",
		"a=1;b=2;ignore=2": "both ignored", "a=1;b=2,six": `"six"`,
	} {
		if _, err := metrics.ParseClasses(mapping); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want %q in it", mapping, err, cause)
		}
	}
}

func TestUnlabelledPointsAreErrorsAndAbsentClassesHaveNoScore(t *testing.T) {
	classes := metrics.AHN()
	confusion := metrics.NewConfusion(classes.Names())
	if err := confusion.AddCodes(classes, []uint8{2, 2, 26, 7, 5}, []uint8{2, 0, 2, 2, 1}); err != nil {
		t.Fatal(err)
	}
	scores := confusion.Scores()
	if scores.OverallAccuracy != 0.75 || confusion.LeftOut != 1 || math.Abs(float64(scores.MeanIoU)-5.0/6) > 1e-12 {
		t.Errorf("got %+v, %d left out", scores, confusion.LeftOut)
	}
	data, err := json.Marshal(scores)
	var decoded metrics.Scores
	if err != nil || json.Unmarshal(data, &decoded) != nil || decoded.Classes[3].IoU.Defined() || decoded.MeanIoU != scores.MeanIoU {
		t.Errorf("JSON: %s, %v", data, err)
	}
}

func TestPartsMergeToTheWhole(t *testing.T) {
	random, names := rand.New(rand.NewPCG(1, 2)), metrics.AHN().Names()
	whole, merged := metrics.NewConfusion(names), metrics.NewConfusion(names)
	for range 20 {
		truth, predicted := make([]int8, 50), make([]int8, 50)
		for i := range truth {
			truth[i], predicted[i] = int8(random.IntN(5)-1), int8(random.IntN(5)-1)
		}
		part := metrics.NewConfusion(names)
		if part.Add(truth, predicted) != nil || whole.Add(truth, predicted) != nil || merged.Merge(part) != nil {
			t.Fatal("good labels were refused")
		}
	}
	if !reflect.DeepEqual(whole, merged) || whole.Scores().Points+whole.LeftOut != 1000 {
		t.Errorf("whole %v, merged %v", whole, merged)
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	two := metrics.NewConfusion([]string{"a", "b"})
	_, ragged := metrics.FromCounts(two.Names, [][]int64{{1, 2}, {3}})
	_, negative := metrics.FromCounts(two.Names, [][]int64{{1, 2}, {3, -1}})
	_, nan := metrics.AUC([]bool{true}, []float64{math.NaN()})
	for i, err := range []error{ragged, negative, nan, two.Add([]int8{0}, nil), two.Add([]int8{0, 0}, []int8{0, 2}),
		two.AddCodes(metrics.AHN(), nil, nil), two.Merge(nil)} {
		if err == nil {
			t.Errorf("case %d was accepted", i)
		}
	}
	if two.Scores().Points != 0 {
		t.Error("a refused call changed the matrix")
	}
}

func TestAUCEqualsItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		truth, scores := []bool{true, false}, []float64{2, 2}
		for range random.IntN(40) {
			truth, scores = append(truth, random.IntN(3) == 0), append(scores, float64(random.IntN(6)))
		}
		var wins, pairs float64
		for i := range truth {
			for j := range truth {
				if truth[i] && !truth[j] {
					pairs++
					wins += (1 + max(-1, min(1, scores[i]-scores[j]))) / 2
				}
			}
		}
		if got, err := metrics.AUC(truth, scores); err != nil || float64(got) != wins/pairs {
			t.Fatalf("AUC %v, %v; want %v", float64(got), err, wins/pairs)
		}
	}
}
