package classify

import (
	"math"
	"slices"

	"github.com/polder/polder/internal/spool"
)

// answers brings verdicts, which arrive by region, back into file order. A record has the point's place in its
// page, its code and, if they are kept, its probabilities.
type answers struct {
	records *spool.Spool[int64] // by page
	classes int                 // the probabilities in a record: none or all
}

const (
	pagePoints  = 1 << 16
	answerBytes = 3
)

func (c *Classifier) newAnswers(tempDir string, expected int64, probabilities bool) (a answers, err error) {
	if probabilities {
		a.classes = len(c.classes())
	}
	a.records, err = spool.New[int64](c.budget.spools, tempDir, a.recordBytes(), expected)
	return a, err
}

func (a answers) recordBytes() int { return answerBytes + 4*a.classes }

func (a answers) accept(v verdicts) error {
	for i, index := range v.indices {
		record, err := a.records.Add(index / pagePoints)
		if err != nil {
			return err
		}
		littleEndian.PutUint16(record, uint16(index%pagePoints))
		record[2] = v.codes[i]
		for class, p := range v.probabilities[i*a.classes:][:a.classes] {
			littleEndian.PutUint32(record[answerBytes+4*class:], math.Float32bits(p))
		}
	}
	return nil
}

// fill sets the codes of the points from index first on. It returns their probabilities, if those are kept.
// Points without an answer keep their code, and have probabilities of zero.
func (a answers) fill(first int64, codes []uint8) (probabilities []float32, judged int64, err error) {
	probabilities = make([]float32, len(codes)*a.classes)
	for page := first / pagePoints; page*pagePoints < first+int64(len(codes)) && err == nil; page++ {
		err = a.records.Read(page, func(records []byte) error {
			for record := range slices.Chunk(records, a.recordBytes()) {
				i := int(page*pagePoints-first) + int(littleEndian.Uint16(record))
				if i < 0 || i >= len(codes) {
					continue
				}
				codes[i] = record[2]
				judged++
				for class := range a.classes {
					probabilities[i*a.classes+class] = math.Float32frombits(littleEndian.Uint32(record[answerBytes+4*class:]))
				}
			}
			return nil
		})
	}
	return probabilities, judged, err
}
