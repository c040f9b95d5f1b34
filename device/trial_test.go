package device

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestTrialRejectsWrongResults(t *testing.T) {
	want := [][]float32{{0, 1}, {0, 2}, {-3, 1}}
	for _, c := range []struct {
		got   [][]float32
		fault string
	}{
		{[][]float32{{0, 1}, {0, 2}, {-3.0001, 1}}, "<nil>"},
		{[][]float32{{0, 1}, {0, 2.01}, {-3, 1}}, "9-D neighbours"},
		{[][]float32{{0, 1}, {0, 2}, {-3, float32(math.NaN())}}, "logits"},
	} {
		if err := compareResults(c.got, want, false); !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%v gives %v, want %s", c.got, err, c.fault)
		}
	}
}
