package wire

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

var cursorPieces = []string{
	"0", "1", "7", "8", "922337203685477580", strconv.Itoa(math.MaxInt32), " ", "\r\n", "+", "-", "_", ".", "e", "x", "٣", "\x00", "\xff",
}

func FuzzParseCursor(f *testing.F) {
	for _, piece := range cursorPieces {
		f.Add(piece)
	}
	f.Fuzz(checkCursor)
}

// The same check as FuzzParseCursor, on input that is the same in every run.
func TestSplicedCursors(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		var text strings.Builder
		for range random.IntN(5) {
			text.WriteString(cursorPieces[random.IntN(len(cursorPieces))])
		}
		checkCursor(t, text.String())
	}
}

// checkCursor holds the parser to arithmetic that cannot overflow: a cursor
// that is read as another number would skip events.
func checkCursor(t *testing.T, text string) {
	digits := "0" + strings.TrimSpace(text)
	want, _ := new(big.Int).SetString(digits, 10)
	got, err := ParseCursor(text)
	if strings.Trim(digits, "0123456789") != "" || !want.IsInt64() {
		if !errors.Is(err, ErrBadCursor) {
			t.Fatalf("%q: got %v, %v; want ErrBadCursor", text, got, err)
		}
	} else if err != nil || got.String() != want.String() {
		t.Fatalf("%q: got %v, %v; want %v", text, got, err, want)
	}
}
