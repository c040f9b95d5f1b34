package main

import "github.com/polder/polder/bench"

// comparison is one row of the table.
type comparison struct {
	Title string `json:"title"`
	job   bench.Options
	real  bool // runs on the real cloud
	avx2  bool // holds both sides to AVX2, on a processor that has more
	tf32  bool // allows Polder TF32, which the peers on a card always have
}

func job(name string, batch, n, k, dim int) bench.Options {
	return bench.Options{Job: name, Batch: batch, N: n, K: k, Dim: dim}
}

var comparisons = map[string][]comparison{
	"cpu": {
		{Title: "Classify, LAZ to LAZ", job: job("classify", 1, 1, 20, 1), real: true},
		{Title: "Inference, 4,096 points", job: job("infer", 1, 4096, 20, 64)},
		{Title: "Inference, 16,384 points", job: job("infer", 1, 16384, 20, 64)},
		{Title: "Inference, 3,001 points, k = 15", job: job("infer", 1, 3001, 15, 64)},
		{Title: "Inference, 5,003 real points, k = 25", job: job("infer", 1, 5003, 25, 64), real: true},
		{Title: "Inference, 4,096 points, AVX2", job: job("infer", 1, 4096, 20, 64), avx2: true},
		{Title: "Training step, 8 × 4,096", job: job("train", 8, 4096, 20, 64)},
		{Title: "Training step, 3 × 3,001 real, k = 25", job: job("train", 3, 3001, 25, 64), real: true},
		{Title: "Training step, 8 × 4,096, AVX2", job: job("train", 8, 4096, 20, 64), avx2: true},
		{Title: "EdgeConv, 4,096 × 64-D", job: job("edgeconv", 1, 4096, 20, 64)},
		{Title: "k-NN, 4,096 × 64-D", job: job("knn", 1, 4096, 20, 64)},
		{Title: "k-NN, 5,003 × 64-D real, k = 25", job: job("knn", 1, 5003, 25, 64), real: true},
		{Title: "k-NN, 4,096 × 64-D, AVX2", job: job("knn", 1, 4096, 20, 64), avx2: true},
		{Title: "k-NN, 4,096 × 3-D", job: job("knn", 1, 4096, 20, 3)},
		{Title: "k-NN, 5,003 × 3-D real, k = 15", job: job("knn", 1, 5003, 15, 3), real: true},
		{Title: "k-NN, 4,096 × 3-D, AVX2", job: job("knn", 1, 4096, 20, 3), avx2: true},
		{Title: "LAZ read", job: job("laz-read", 1, 1, 1, 1), real: true},
		{Title: "LAZ write", job: job("laz-write", 1, 1, 1, 1), real: true},
	},
	"cuda": {
		{Title: "Inference, 32 × 4,096, TF32", job: job("infer", 32, 4096, 20, 64), tf32: true},
		{Title: "Inference, 32 × 4,096, float32", job: job("infer", 32, 4096, 20, 64)},
		{Title: "Training step, 8 × 4,096, TF32", job: job("train", 8, 4096, 20, 64), tf32: true},
		{Title: "Training step, 8 × 4,096, float32", job: job("train", 8, 4096, 20, 64)},
		{Title: "Classify, LAZ to LAZ", job: job("classify", 1, 1, 20, 1), real: true},
		{Title: "EdgeConv, 32 × 4,096 × 64-D", job: job("edgeconv", 32, 4096, 20, 64)},
		{Title: "k-NN, 32 × 4,096 × 64-D", job: job("knn", 32, 4096, 20, 64)},
		{Title: "k-NN, 32 × 4,096 × 3-D", job: job("knn", 32, 4096, 20, 3)},
	},
}

// ONNX Runtime has no such switch, so it keeps AVX-512 and these rows understate our lead.
var avx2Environment = []string{
	"POLDER_CPU=avx2", "ATEN_CPU_CAPABILITY=avx2", "ONEDNN_MAX_CPU_ISA=AVX2", "MKL_ENABLE_INSTRUCTIONS=AVX2",
	"FAISS_OPT_LEVEL=avx2", "OPENBLAS_CORETYPE=Haswell",
}
