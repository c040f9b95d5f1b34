package metrics_test

import (
	"fmt"
	"log"

	"github.com/polder/polder/metrics"
)

func ExampleConfusion() {
	classes := metrics.AHN()
	truth := []uint8{2, 2, 26, 6, 5, 7} // LAS codes; 7 is noise, and is left out
	predicted := []uint8{2, 2, 2, 6, 6, 1}

	confusion := metrics.NewConfusion(classes.Names())
	if err := confusion.AddCodes(classes, truth, predicted); err != nil {
		log.Fatal(err)
	}
	scores := confusion.Scores()
	fmt.Println(scores.OverallAccuracy, scores.MeanIoU, confusion.LeftOut)
	// Output: 80.00% 50.00% 1
}

func ExampleParseClasses() {
	classes, err := metrics.ParseClasses("ground=2; vegetation=5,3-4; building=6")
	if err != nil {
		log.Fatal(err)
	}
	class := classes[classes.Lookup()[3]]
	fmt.Println(class.Name, class.Code)
	// Output: vegetation 5
}

func ExampleBinary() {
	var decisions metrics.Binary
	decisions.Add(true, true)
	decisions.Add(true, false)
	decisions.Add(false, false)
	fmt.Println(decisions.Precision(), decisions.Recall(), decisions.F1())
	// Output: 100.00% 50.00% 66.67%
}
