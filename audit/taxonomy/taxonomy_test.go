package taxonomy_test

import (
	"fmt"

	"github.com/polder/polder/audit/taxonomy"
)

func ExampleScheme() {
	errors := taxonomy.BIB | taxonomy.FOS
	for _, scheme := range []taxonomy.Scheme{{Finesse: 0}, {Finesse: 1}, {Finesse: 2}, {Finesse: 2, Exclusive: true}, taxonomy.Atomic} {
		var has []string
		labels := scheme.Labels(taxonomy.AtLoD(2))
		for _, label := range labels {
			if scheme.Has(errors, label) {
				has = append(has, label.Name)
			}
		}
		fmt.Println(has, "of", len(labels))
	}
	fmt.Println(taxonomy.AtLoD(1))
	// Output:
	// [] of 1
	// [any] of 1
	// [building facet] of 2
	// [building] of 2
	// [BIB FOS] of 9
	// BOS BUS BIB BIT BIG
}
