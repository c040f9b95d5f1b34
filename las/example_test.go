package las_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/polder/polder/las"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleReader_Scan() {
	reader, err := las.Open("tile.laz")
	check(err)
	defer reader.Close()
	var counts [256]int
	check(reader.Scan(context.Background(), las.ReadOptions{Only: las.FieldClass}, func(batch las.Records) error {
		for i := range batch.Len() {
			counts[batch.At(i).Class()]++
		}
		return nil
	}))
	fmt.Println(counts[6], "building points")
}

// Write a LAZ file, copy it with new classes, and read the copy.
func Example() {
	ctx := context.Background()
	first, err := os.CreateTemp("", "*.laz")
	check(err)
	defer os.Remove(first.Name())
	defer first.Close()

	header, err := las.NewHeader(6)
	check(err)
	header.Offset = [3]float64{85000, 447000, 0}
	points, err := header.NewRecords(2)
	check(err)
	points.At(0).SetXYZ(1500, 2000, 250) // in steps of header.Scale
	points.At(1).SetXYZ(1750, 2000, 9000)
	writer, err := las.NewWriter(ctx, first, header, las.WriteOptions{})
	check(err)
	check(writer.Write(points))
	check(writer.Close())

	reader, err := las.Open(first.Name())
	check(err)
	defer reader.Close()
	second, err := os.CreateTemp("", "*.laz")
	check(err)
	defer os.Remove(second.Name())
	defer second.Close()
	labels := []uint8{2, 6}
	check(reader.Rewrite(ctx, second, las.Edit{
		Encoding: las.LAZ,
		Fill: func(first int64, classes []uint8, _ [][]float32) error {
			copy(classes, labels[first:])
			return nil
		},
	}))

	labelled, err := las.Open(second.Name())
	check(err)
	defer labelled.Close()
	header = labelled.Header()
	check(labelled.Scan(ctx, las.ReadOptions{Only: las.FieldZ | las.FieldClass}, func(batch las.Records) error {
		for i := range batch.Len() {
			x, y, z := header.Coordinates(batch.At(i))
			fmt.Println(x, y, z, batch.At(i).Class())
		}
		return nil
	}))
	// Output:
	// 85001.5 447002 0.25 2
	// 85001.75 447002 9 6
}
