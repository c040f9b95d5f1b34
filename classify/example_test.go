package classify_test

import (
	"context"
	"fmt"
	"log"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/cloud"
)

func ExampleClassifier_File() {
	ctx := context.Background()
	classifier, err := classify.New(ctx, classify.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer classifier.Close()
	result, err := classifier.File(ctx, "tile.laz", "labelled.laz", classify.FileOptions{})
	fmt.Println(result.Classes[6], "building points", err)
}

func ExampleClassifier_Tiles() {
	ctx := context.Background()
	classifier, err := classify.New(ctx, classify.Options{MaxMemory: 8 << 30})
	if err != nil {
		log.Fatal(err)
	}
	defer classifier.Close()
	opts := classify.TilesOptions{Finished: func(r classify.Result) { fmt.Println(r.Input, r.Status, r.Err) }}
	if _, err := classifier.Tiles(ctx, []string{"sheets/*.laz"}, "labelled", opts); err != nil {
		fmt.Println(err)
	}
}

func ExampleClassifier_Points() {
	var field cloud.Points
	for i := range 40 * 40 {
		field.X, field.Y, field.Z = append(field.X, float64(i%40)/2), append(field.Y, float64(i/40)/2), append(field.Z, 0)
	}

	ctx := context.Background()
	classifier, err := classify.New(ctx, classify.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer classifier.Close()
	labels, err := classifier.Points(ctx, &field, nil)
	fmt.Println(len(labels.Codes), "labels from", classifier.Classes().Names(), err)
	// Output: 1600 labels from [other ground building water] <nil>
}
