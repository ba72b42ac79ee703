package config

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time that can also be written in days.
type Duration time.Duration

// Day is 24 hours.
const Day = Duration(24 * time.Hour)

var leadingDays = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(?:ays?)?(.*)$`)

// ParseDuration reads what [time.ParseDuration] does and days ("90d", "1d12h"), in any letter case
// and with spaces around units. It refuses negative durations.
func ParseDuration(s string) (Duration, error) {
	invalid := fmt.Errorf("%q is not a duration: write a number and a unit, such as 500ms, 30s, 5m, 12h or 90d", s)
	text := compact(s)
	var days float64
	if m := leadingDays.FindStringSubmatch(text); m != nil {
		days, _ = strconv.ParseFloat(m[1], 64) // too many digits give +Inf, which is refused below
		text = cmp.Or(m[2], "0")
	}
	rest, err := time.ParseDuration(text)
	if err != nil || rest < 0 || days*float64(Day)+float64(rest) >= math.MaxInt64 {
		return 0, invalid
	}
	whole, fraction := math.Modf(days)
	return Duration(whole)*Day + Duration(math.Round(fraction*float64(Day))) + Duration(rest), nil
}

var spaceAroundUnit = regexp.MustCompile(`[\s\p{Zs}]*(\pL+)[\s\p{Zs}]*`)

// compact lowers the case and drops spaces around units. Those between digits stay, and are refused.
func compact(s string) string {
	return spaceAroundUnit.ReplaceAllString(strings.ToLower(strings.TrimSpace(s)), "$1")
}

// Std returns d as a [time.Duration].
func (d Duration) Std() time.Duration { return time.Duration(d) }

// Days returns the number of whole days in d.
func (d Duration) Days() int { return int(d / Day) }

// String writes d in a form that [ParseDuration] reads.
func (d Duration) String() string {
	if d > 0 && d%Day == 0 {
		return strconv.Itoa(d.Days()) + "d"
	}
	return d.Std().String()
}

// Set parses s into d. With Type, it lets a Duration be a command-line flag.
func (d *Duration) Set(s string) error {
	parsed, err := ParseDuration(s)
	if err == nil {
		*d = parsed
	}
	return err
}

// Type names the kind of value in a flag's help.
func (Duration) Type() string { return "duration" }
