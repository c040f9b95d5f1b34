package inject_test

import (
	"context"
	"fmt"
	"log"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/inject"
	"github.com/polder/polder/audit/taxonomy"
)

func Example() {
	var sound []*citymodel.Building
	for b, err := range citymodel.Read("../testdata/house.obj", "") {
		if err != nil {
			log.Fatal(err)
		}
		sound = append(sound, b)
	}
	town, err := inject.NewTown(context.Background(), sound, inject.Options{Copies: 100})
	if err != nil {
		log.Fatal(err)
	}
	var seen taxonomy.Set
	err = town.Samples(context.Background(), func(s inject.Sample) error {
		seen |= s.Errors
		return nil
	})
	fmt.Println(seen, err) // BUS needs two buildings that share a wall
	// Output: BOS BIB BIT FOS FUS FIB FIT FIG <nil>
}
