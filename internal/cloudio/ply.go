package cloudio

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

const (
	plySignature = "ply"
	maxPLYHeader = 1 << 20
)

// plyHeader describes the vertices of a PLY file. Faces and other elements after them are only ever copied.
type plyHeader struct {
	// The header's text up to the end of the vertex properties, and after that.
	before, after string
	encoding      string
	count         int64
	names         []string
	types         []scalar
}

func cutShort(claimed, found int64) error {
	return fmt.Errorf("the header claims %d points but there are only %d; the file is cut short, so download it again", claimed, found)
}

func openPLY(file *os.File, size int64, info *Info) (columns, rows, error) {
	h, err := readPLYHeader(bufio.NewReader(io.NewSectionReader(file, 0, maxPLYHeader)))
	if err != nil {
		return columns{}, nil, err
	}
	c, err := newColumns(h.names)
	if err != nil {
		return c, nil, err
	}
	if !c.hasPosition() {
		return c, nil, errors.New("the PLY file has no vertices with the properties x, y and z")
	}
	info.Format = "PLY, " + strings.ReplaceAll(h.encoding, "_", " ")
	if at := c.at[roleClass]; at >= 0 && h.types[at] == int8Scalar {
		info.MaxClass = math.MaxInt8
	}
	start := int64(len(h.before) + len(h.after))
	open := func() io.Reader { return io.NewSectionReader(file, start, size-start) }
	if h.encoding == "ascii" {
		return c, asciiRows{h, &textRows{
			open: open, firstLine: int64(strings.Count(h.before+h.after, "\n") + 1), limit: h.count,
			newline: '\n', separator: blanks, outSeparator: blanks, mark: '.', width: len(h.names),
		}}, nil
	}
	b := newBinaryRows(h, open)
	if found := (size - start) / int64(b.stride()); found < h.count {
		return c, nil, cutShort(h.count, found)
	}
	return c, b, nil
}

func readPLYHeader(r *bufio.Reader) (*plyHeader, error) {
	h := &plyHeader{count: -1}
	var text strings.Builder
	inVertex, vertexEnd := false, 0
	for number := 1; ; number++ {
		line, err := r.ReadString('\n')
		words := strings.Fields(line)
		if number == 1 && !slices.Equal(words, []string{plySignature}) {
			return nil, errors.New("not a PLY file: it does not start with " + plySignature)
		}
		text.WriteString(line)
		if slices.Equal(words, []string{"end_header"}) {
			break
		}
		if err != nil {
			return nil, errors.New("the PLY header does not end within the limit of 1 MiB; the file may be cut short")
		}
		if len(words) < 3 {
			continue
		}
		switch words[0] {
		case "format":
			h.encoding = words[1]
		case "element":
			inVertex = words[1] == "vertex" && h.count < 0
			err = h.addElement(inVertex, words[2])
		case "property":
			if inVertex {
				err, vertexEnd = h.addProperty(words[1], strings.Join(words[2:], " ")), text.Len()
			}
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if !slices.Contains([]string{"ascii", littleEndian, bigEndian}, h.encoding) {
		return nil, fmt.Errorf("the PLY format %.40q is not known", h.encoding)
	}
	h.before, h.after = text.String()[:vertexEnd], text.String()[vertexEnd:]
	return h, nil
}

func (h *plyHeader) addElement(isVertex bool, count string) error {
	n, err := strconv.ParseInt(count, 10, 64)
	switch {
	case err != nil || n < 0:
		return fmt.Errorf("%.40q is not a count", count)
	case isVertex:
		h.count = n
	case h.count < 0 && n > 0:
		return errors.New("the vertices must be the first element of a PLY file")
	}
	return nil
}

func (h *plyHeader) addProperty(typeName, name string) error {
	for t, names := range scalarNames {
		if slices.Contains(names[:], typeName) {
			h.names, h.types = append(h.names, name), append(h.types, scalar(t))
			return nil
		}
	}
	return fmt.Errorf("a vertex property must be a single number, not %.40q", typeName)
}

// edited returns the header with the added properties.
func (h *plyHeader) edited(edited, added []column) (string, error) {
	for _, c := range edited {
		if c.role == roleExtra && c.at < len(h.types) && h.types[c.at] < float32Scalar {
			return "", fmt.Errorf("the property %q exists and is not a float, so it cannot be replaced", c.name)
		}
	}
	return h.before + plyProperties(added) + h.after, nil
}

func plyProperties(added []column) string {
	var text strings.Builder
	for _, c := range added {
		fmt.Fprintf(&text, "property %s %s\n", scalarNames[c.role.scalar()][0], c.name)
	}
	return text.String()
}

type asciiRows struct {
	*plyHeader
	*textRows
}

func (a asciiRows) editHeader(_ format, edited, added []column) (string, rows, error) {
	header, err := a.edited(edited, added)
	return header, a, err
}
