// Package quantity reads and writes sizes and counts the way people do.
package quantity

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Bytes is a size. It is a flag.Value; K, M, G and T are powers of 1,024 however they are spelt, as in Slurm.
type Bytes int64

var sizePattern = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?([KMGT])I?B?$`)

// Set reads a size such as "512MiB" or "1.5G". A bare number is refused, since tools disagree on its unit.
func (b *Bytes) Set(text string) error {
	match := sizePattern.FindStringSubmatch(strings.ToUpper(text))
	if match != nil {
		number, err := strconv.ParseFloat(match[1], 64)
		size := number * float64(int64(1024)<<(10*strings.Index("KMGT", match[2])))
		if err == nil && size < 1<<62 {
			*b = Bytes(size)
			return nil
		}
	}
	return errors.New("write a size with its unit, such as 512MiB or 2GiB")
}

// String is empty for zero, so that a flag with no default shows none.
func (b Bytes) String() string {
	if b == 0 {
		return ""
	}
	size, prefix := float64(b)/1024, 0
	for ; size >= 1024 && prefix < 3; prefix++ {
		size /= 1024
	}
	return fmt.Sprintf("%s %ciB", strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0"), "KMGT"[prefix])
}

// Rounded writes n to about three figures, such as "950", "12.3 k" or "4.56 M".
func Rounded(n float64) string {
	for _, suffix := range []string{"", " k", " M"} {
		if n < 999.5 {
			return fmt.Sprintf("%.3g%s", n, suffix)
		}
		n /= 1000
	}
	return fmt.Sprintf("%.2f G", n)
}

// Grouped writes n in full, such as "1,234,567".
func Grouped(n int64) string {
	if n > -1000 && n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Grouped(n/1000), max(n%1000, -(n%1000)))
}
