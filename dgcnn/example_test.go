package dgcnn_test

import (
	"context"
	"fmt"
	"log"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/device"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/metrics"
)

// houseInAField returns a gentle slope, 40 m square, with a house in its middle, and each point's LAS code.
func houseInAField(west float64) (points cloud.Points, codes []uint8) {
	for i := range 100 * 100 {
		x, y := float64(i%100)*0.4, float64(i/100)*0.4
		z, code := 0.03*y+0.01*float64(i*i%7), uint8(2)
		if x > 14 && x < 26 && y > 14 && y < 26 {
			z, code = 9-0.7*max(x-20, 20-x), 6
		}
		points.X, points.Y, points.Z, codes = append(points.X, west+x), append(points.Y, y), append(points.Z, z), append(codes, code)
	}
	return points, codes
}

func ExamplePredictor() {
	ctx := context.Background()
	model, err := dgcnn.Bundled()
	if err != nil {
		log.Fatal(err)
	}
	choice, err := device.Choose(ctx, "cpu", device.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer choice.Close()
	predictor, err := model.NewPredictor(choice.Devices[0], dgcnn.PredictorOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer predictor.Close()

	points, _ := houseInAField(0)
	prediction, err := predictor.Predict(ctx, dgcnn.Region{Points: &points}, nil)
	if err != nil {
		log.Fatal(err)
	}
	classes := model.Config.Classes
	labels, _ := fusion.Labels(prediction.Probabilities, len(classes))
	fmt.Println(classes[labels[2020]].Name, classes[labels[5050]].Name)
	// Output: ground building
}

// Fine-tuning onto two classes. For files, use dgcnn.Files("train/") as the sources.
func ExampleTrain() {
	bundled, err := dgcnn.Bundled()
	if err != nil {
		log.Fatal(err)
	}
	classes, _ := metrics.ParseClasses("terrain=2; roof=6")
	recipe := bundled.FineTuning()
	recipe.Config.SetClasses(classes)
	recipe.Epochs = 1

	train, trainCodes := houseInAField(0)
	val, valCodes := houseInAField(1000)
	model, err := dgcnn.Train(context.Background(), dgcnn.Job{
		Recipe: recipe, From: bundled,
		Train: []dgcnn.Source{{Points: &train, Codes: trainCodes}},
		Val:   []dgcnn.Source{{Points: &val, Codes: valCodes}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Config.Classes.Names(), model.Training.Validation.OverallAccuracy > 0.99)
	// Output: [terrain roof] true
}
