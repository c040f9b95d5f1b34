package citymodel

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"
)

const (
	meshLoD      = "2"
	maxLineBytes = 16 << 20
)

var noVertex = r3.Vec{X: math.NaN(), Y: math.NaN(), Z: math.NaN()}

func parseVertex(numbers []string) (r3.Vec, error) {
	if len(numbers) < 3 {
		return noVertex, fmt.Errorf("vertex %q does not have three coordinates", strings.Join(numbers, " "))
	}
	var v [3]float64
	for i := range v {
		var err error
		if v[i], err = strconv.ParseFloat(numbers[i], 64); err != nil {
			return noVertex, fmt.Errorf("coordinate %q is not a number", numbers[i])
		}
	}
	return r3.Vec{X: v[0], Y: v[1], Z: v[2]}, nil
}

// eachStatement calls handle with the words of each line, without comments and with continued lines joined.
func eachStatement(src source, handle func(words []string) error) error {
	lines := bufio.NewScanner(src)
	lines.Buffer(nil, maxLineBytes)
	var words []string
	for number := 1; lines.Scan(); number++ {
		line, _, _ := strings.Cut(" "+strings.TrimSpace(lines.Text()), " #")
		line, continued := strings.CutSuffix(line, `\`)
		if words = slices.AppendSeq(words, strings.FieldsSeq(line)); continued || len(words) == 0 {
			continue
		}
		if err := handle(words); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		words = words[:0]
	}
	return lines.Err()
}

// addIndexed adds a face given by vertex numbers, which resolve maps to positions in vertices.
func (b *Building) addIndexed(vertices []r3.Vec, words []string, surface int, resolve func(int) int) {
	indices := make([]int, len(words))
	for i, word := range words {
		number, _, _ := strings.Cut(word, "/")
		index, err := strconv.Atoi(number)
		if err != nil {
			b.Err = fmt.Errorf("%q is not a vertex number", word)
			return
		}
		indices[i] = resolve(index)
	}
	ring, err := lookUp(vertices, indices)
	b.Err = cmp.Or(b.Err, err)
	b.Faces = append(b.Faces, Face{Rings: [][]r3.Vec{ring}, Surface: surface})
}

// readOBJ takes each object for a building, or each group in a file with no objects. A name that comes
// again continues its building. Materials stand for semantic surfaces.
func readOBJ(src source) error {
	var vertices []r3.Vec
	b := &Building{ID: src.name}
	materials, material, hasObjects := map[string]int{}, 0, false
	buildings, byID := []*Building{b}, map[string]*Building{b.ID: b}
	err := eachStatement(src, func(words []string) error {
		switch keyword, rest := words[0], words[1:]; {
		case keyword == "v":
			v, err := parseVertex(rest)
			vertices = append(vertices, v)
			return err
		case keyword == "f":
			b.addIndexed(vertices, rest, material, func(index int) int {
				if index < 0 {
					return len(vertices) + index
				}
				return index - 1
			})
		case keyword == "usemtl":
			name := strings.Join(rest, " ")
			materials[name] = cmp.Or(materials[name], len(materials)+1)
			material = materials[name]
		case keyword == "o", keyword == "g" && !hasObjects:
			hasObjects = keyword == "o"
			id := cmp.Or(strings.Join(rest, " "), src.name)
			if b = byID[id]; b == nil {
				b = &Building{ID: id}
				buildings, byID[id] = append(buildings, b), b
			}
		}
		return nil
	})
	for _, b := range buildings {
		if b.LoD = cmp.Or(src.lod, meshLoD); err == nil && (len(b.Faces) > 0 || b.Err != nil) {
			err = src.emit(b)
		}
	}
	return err
}

// readOFF reads the file as one building.
func readOFF(src source) error {
	var vertices []r3.Vec
	b := &Building{ID: src.name, LoD: cmp.Or(src.lod, meshLoD)}
	vertexCount, facesLeft := -1, 1
	err := eachStatement(src, func(words []string) error {
		switch {
		case vertexCount < 0:
			if strings.HasSuffix(words[0], "OFF") {
				if words = words[1:]; len(words) == 0 {
					return nil
				}
			}
			if _, err := fmt.Sscan(strings.Join(words, " "), &vertexCount, &facesLeft); err != nil || vertexCount < 0 {
				return errors.New("expected the numbers of vertices and faces")
			}
		case len(vertices) < vertexCount:
			v, err := parseVertex(words)
			vertices = append(vertices, v)
			return err
		case facesLeft <= 0:
			return errors.New("there are more faces than the header counts")
		default:
			corners, err := strconv.Atoi(words[0])
			if err != nil || corners < 0 || corners >= len(words) {
				return errors.New("expected a face: a count, then that many vertex numbers")
			}
			b.addIndexed(vertices, words[1:1+corners], 0, func(index int) int { return index })
			facesLeft--
		}
		return nil
	})
	if err != nil {
		return err
	}
	if facesLeft > 0 {
		return errors.New("the file ends before its last face; it is cut short, so download or export it again")
	}
	return src.emit(b)
}
