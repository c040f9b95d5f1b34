package cloudio

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadList reads the names of inputs, one on each line. It skips empty lines and those that start with #, and
// drops the spaces or double quotes around a name.
func ReadList(r io.Reader) ([]string, error) {
	var names []string
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	for lines.Scan() {
		for line := range strings.SplitSeq(lines.Text(), "\r") {
			name := strings.TrimSpace(line)
			if len(name) >= 2 && name[0] == '"' && name[len(name)-1] == '"' {
				name = name[1 : len(name)-1]
			}
			if strings.ContainsRune(name, 0) {
				return nil, errors.New("the list is not text; give one name on each line")
			}
			if name != "" && name[0] != '#' {
				names = append(names, name)
			}
		}
	}
	if lines.Err() == nil && len(names) == 0 {
		return nil, errors.New("the list names no input")
	}
	return names, lines.Err()
}
