package audit_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/polder/polder/audit"
)

func ExampleCheck() {
	model, err := audit.Bundled()
	if err != nil {
		log.Fatal(err)
	}
	area := audit.Area{Models: []string{"testdata/house.obj"}} // add DSM or Lidar to find errors of fit too
	err = audit.Check(context.Background(), model, area, func(r *audit.Result) error {
		fmt.Println(r.ID, r.Status, r.Watertight, r.Probabilities["FOS"] > 0.5)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// house checked true false
	// split-roof checked true true
}

func ExampleTrain() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "injected")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	if _, err := audit.Inject(ctx, "testdata/house.obj", folder, audit.InjectOptions{Copies: 30}); err != nil {
		log.Fatal(err)
	}
	data, err := audit.Load(ctx, audit.InjectedArea(folder), audit.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	model, err := audit.Train(ctx, audit.Config{Trees: 10}, nil, data)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(model.Labels()), "labels")
	// Output: 9 labels
}
