package config

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes.
type Size int64

// The units that the hub's own limits are written in.
const (
	KiB Size = humanize.KiByte
	MiB Size = humanize.MiByte
)

// sizeUnits has the largest first, and the decimal ones before the binary ones that may divide them.
var sizeUnits = []struct {
	name string
	size Size
}{{"TB", 1e12}, {"TiB", 1 << 40}, {"GB", 1e9}, {"GiB", 1 << 30}, {"MB", 1e6}, {"MiB", MiB}, {"KB", 1e3}, {"KiB", KiB}, {"B", 1}}

// sizeSyntax leaves out what people mean in different ways, and the library would guess: "1,5MB" and "200M".
var sizeSyntax = regexp.MustCompile(`^\d+(\.0+)?b?$|^\d+(\.\d+)?[kmgt]i?b$`)

// ParseSize reads a number of bytes with an optional unit, such as "200MB" or "1.5 GiB", in any
// letter case. A fraction of a byte is dropped.
func ParseSize(s string) (Size, error) {
	text := compact(s)
	if n, err := humanize.ParseBigBytes(text); err == nil && n.IsInt64() && sizeSyntax.MatchString(text) {
		return Size(n.Int64()), nil
	}
	return 0, fmt.Errorf("%q is not a size: write a whole number of bytes, such as 4096, 200MB or 1MiB", s)
}

// Bytes returns s as a plain number.
func (s Size) Bytes() int64 { return int64(s) }

// String writes s in the largest unit that divides it.
func (s Size) String() string {
	for _, unit := range sizeUnits {
		if s != 0 && s%unit.size == 0 {
			return strconv.FormatInt(int64(s/unit.size), 10) + unit.name
		}
	}
	return "0B"
}

// Rounded writes s for people, in B, KiB or MiB.
func (s Size) Rounded() string {
	switch {
	case s >= MiB:
		return fmt.Sprintf("%.1f MiB", float64(s)/float64(MiB))
	case s >= KiB:
		return fmt.Sprintf("%.1f KiB", float64(s)/float64(KiB))
	}
	return fmt.Sprintf("%d B", s.Bytes())
}
