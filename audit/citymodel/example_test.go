package citymodel_test

import (
	"fmt"
	"log"

	"github.com/polder/polder/audit/citymodel"
)

func ExampleRead() {
	for b, err := range citymodel.Read("../testdata/house.obj", "") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(b.ID, len(b.Faces))
	}
	// Output:
	// house 7
	// split-roof 8
}
