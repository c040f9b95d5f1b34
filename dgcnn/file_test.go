package dgcnn

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/polder/polder/internal/synth"
)

func TestAModelSurvivesItsFile(t *testing.T) {
	for name, m := range variants() {
		path := filepath.Join(t.TempDir(), "model.safetensors")
		if err := m.Save(path); err != nil {
			t.Fatal(err)
		}
		if loaded := must(Load(path)); loaded.Digest() != m.Digest() || !bytes.Equal(must(loaded.encode()), must(os.ReadFile(path))) {
			t.Errorf("%s changed", name)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	m := must(New(small(DefaultRecipe()).Config, 1))
	good := must(m.encode())
	flipped := slices.Clone(good)
	flipped[len(flipped)-2] ^= 1
	m.state.Parameters[3] = float32(math.Inf(1))
	for text, data := range map[string][]byte{
		"does not begin":       []byte("LASF and so on"),
		"cut short":            good[:len(good)/2],
		"checksum":             flipped,
		"upgrade Polder":       bytes.Replace(good, []byte(`"format_version":"1"`), []byte(`"format_version":"9"`), 1),
		"but not a Polder":     bytes.Replace(good, []byte("polder-model"), []byte("pytorch-dump"), 1),
		"checksum does not":    bytes.Replace(good, []byte(`\"k\":6`), []byte(`\"k\":7`), 1),
		"holds +Inf":           must(m.encode()),
		"training checkpoint;": must(os.ReadFile("testdata/v1.safetensors.checkpoint")),
	} {
		_, err := Read(data)
		wantError(t, err, text)
	}
}

// Files of every released format stay in testdata, with what they gave.
func TestReleasedFormatsStillWork(t *testing.T) {
	var want []float32
	if err := json.Unmarshal(must(os.ReadFile("testdata/v1.json")), &want); err != nil {
		t.Fatal(err)
	}
	m := must(Load("testdata/v1.safetensors"))
	got := releasedResults(t, m)
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-3 }) {
		t.Errorf("got %v, want %v", got, want)
	}
	if c := must(readCheckpoint(must(os.ReadFile("testdata/v1.safetensors.checkpoint")))); c.Best.Digest() != m.Digest() || c.Steps == 0 {
		t.Error("the checkpoint does not hold its model")
	}
}

func releasedResults(t *testing.T, m *Model) (means []float32) {
	points := generated(3000, func(i float64) (x, y, z float64) {
		x, y = math.Mod(i*0.7548776662, 1)*30, math.Mod(i*0.5698402910, 1)*30
		return x, y, 0.05*x + 0.02*math.Sin(i) + 6*float64(int(x/10)%2*(int(y/10)%2)) + max(0, x-24)*math.Mod(i, 3)
	})
	for i := range points.X {
		points.Intensity, points.Return, points.Returns = append(points.Intensity, uint16(i%97)), append(points.Return, uint8(1+i%2)), append(points.Returns, 2)
	}
	// Means over many points, so that a tie that another processor breaks otherwise does not show.
	means = make([]float32, 9)
	for i, p := range predict(t, newPredictor(t, m, PredictorOptions{}), Region{Points: points}).Probabilities {
		means[int(points.X[i/3]/10)*3+i%3] += p / 1000
	}
	return means
}

func FuzzRead(f *testing.F) {
	f.Add(must(must(New(small(ThesisRecipe()).Config, 1)).encode()))
	f.Add([]byte("\x02\x00\x00\x00\x00\x00\x00\x00{}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := Read(data); err == nil && m.validate() != nil {
			t.Error("an invalid model was accepted")
		}
		if c, err := readCheckpoint(data); err == nil && c.Recipe.Validate() != nil {
			t.Error("an invalid checkpoint was accepted")
		}
	})
}

// The checksum stops nearly all that FuzzRead tries, so this one changes the description and signs it anew.
func FuzzDescription(f *testing.F) {
	description, try := resigner()
	f.Add(description)
	f.Fuzz(func(t *testing.T, description string) { try(t, description) })
}

// resigner returns a model's description, and a function that reads the model with another, and runs it if it can.
func resigner() (description string, try func(t *testing.T, description string) (accepted bool)) {
	c := must(decodeContainer(must(os.ReadFile("testdata/v1.safetensors")), "model", &Model{}))
	points := &synth.Town{Width: 6, Depth: 6, Density: 2}.Scan().Points
	return c.description, func(t *testing.T, description string) bool {
		changed := container{description, c.tensors}
		m, err := Read(must(changed.encode("model")))
		if err == nil {
			predict(t, newPredictor(t, m, PredictorOptions{Threads: 1}), Region{Points: points})
		}
		return err == nil
	}
}

func TestAnyValueInADescriptionIsRefusedOrWorks(t *testing.T) {
	description, try := resigner()
	outcomes := map[bool]int{}
	for _, at := range regexp.MustCompile(`[:\[](-?[\d.]+|\[[\d,]*\]|"\w*")`).FindAllStringSubmatchIndex(description, -1) {
		for _, value := range []string{"0", "-1", "0.2", "64", "4000000000000", "null", "[]"} {
			outcomes[try(t, description[:at[2]]+value+description[at[3]:])]++
		}
	}
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Errorf("accepted and refused: %v", outcomes)
	}
}
