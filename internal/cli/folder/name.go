package folder

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/lib/plaintext"
)

// device matches the names that Windows keeps for devices, with any extension.
var device = regexp.MustCompile(`(?i)^(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|$)`)

// portable returns a name that Linux, macOS and Windows all take for a plain, visible file, and
// that no command takes for a flag. It is blank if nothing is left of the sender's.
func portable(name string) string {
	name = strings.Map(func(r rune) rune {
		if strings.ContainsRune(`<>:"|?*`, r) || !plaintext.Legible(r) {
			return '_'
		}
		return r
	}, filename.Clean(name))
	return fit(name, filename.MaxBytes)
}

// alternative returns the nth name to try for a message's file: its own, then that with
// the id before its extension, and then with a number too. It cuts the name to make room.
func alternative(name string, id wire.MessageID, n int) string {
	if n == 0 {
		return name
	}
	mark := "." + string(id)
	if n > 1 {
		mark += "." + strconv.Itoa(n)
	}
	name = fit(name, filename.MaxBytes-len(mark))
	extension := path.Ext(name)
	return strings.TrimSuffix(name, extension) + mark + extension
}

// fit cuts a name to limit, and mends how it begins and ends.
func fit(name string, limit int) string {
	// The second round mends what a cut has brought about.
	for range 2 {
		name = strings.TrimRight(name, ". ")
		if strings.IndexAny(name, ".-~") == 0 || device.MatchString(name) {
			name = "_" + name
		}
		name = filename.Cut(name, limit)
	}
	return strings.TrimRight(name, ". ")
}

// folded is the same for names that macOS or Windows take for one.
func folded(name string) string {
	return norm.NFD.String(cases.Fold().String(strings.ToUpper(norm.NFD.String(name))))
}

var (
	// scratchEndings are those of browsers, editors and copying programs, beyond what filename knows.
	scratchEndings = []string{".temp", ".crdownload", ".download", ".swp", ".lock", ".lck"}
	// systemFiles are put into folders by Windows.
	systemFiles = []string{"thumbs.db", "desktop.ini"}
)

// isLeftAlone reports whether a name in a watched folder says that its file is not meant to be sent, or not yet.
func isLeftAlone(name string) bool {
	name = strings.ToLower(name)
	return filename.IsTemporary(name) || strings.HasPrefix(name, "~") || strings.HasSuffix(name, "~") ||
		slices.Contains(scratchEndings, path.Ext(name)) || slices.Contains(systemFiles, name)
}
