package cloud_test

import (
	"fmt"

	"github.com/polder/polder/cloud"
)

func ExamplePoints() {
	points := cloud.Points{X: []float64{84900, 84912.5}, Y: []float64{447500, 447501}, Z: []float64{0.2, 9.1}}
	fmt.Println(points.Validate(), points.Len(), points.Extent().Max)
	// Output: <nil> 2 [84912.5 447501 9.1]
}
