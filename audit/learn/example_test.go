package learn_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/polder/polder/audit/learn"
)

func ExampleTrainForest() {
	var rmse [][]float32
	var wrong []bool
	for i := range 100 {
		rmse, wrong = append(rmse, []float32{float32(i) / 100}), append(wrong, i > 70)
	}
	table, err := learn.NewTable(rmse, nil)
	if err != nil {
		log.Fatal(err)
	}
	forest, err := learn.TrainForest(context.Background(), table, wrong, learn.ForestConfig{Trees: 50})
	if err != nil {
		log.Fatal(err)
	}
	p, err := forest.Predict([]float32{0.9})
	fmt.Println(p >= forest.Calibration.Threshold, err)
	// Output: true <nil>
}

func ExampleTrainSVM() {
	x := mat.NewDense(10, 1, []float64{0, 0.1, 0.2, 0.3, 0.4, 2, 2.1, 2.2, 2.3, 2.4})
	y := []bool{false, false, false, false, false, true, true, true, true, true}
	var training, later mat.Dense // a linear kernel
	training.Mul(x, x.T())
	later.Mul(mat.NewDense(2, 1, []float64{0.2, 2.2}), x.T())

	svm, err := learn.TrainSVM(context.Background(), []*mat.Dense{&training}, y, nil, learn.SVMConfig{C: 1})
	if err != nil {
		log.Fatal(err)
	}
	p, err := svm.Predict([]*mat.Dense{&later})
	fmt.Printf("%.1f %v\n", p, err)
	// Output: [0.1 0.9] <nil>
}
