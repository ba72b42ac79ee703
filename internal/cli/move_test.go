package cli

import (
	"strings"
	"testing"
)

func TestAMovesProgressIsOneLineThatIsWipedAtTheEnd(t *testing.T) {
	var terminal strings.Builder
	line := progressLine{terminal: &terminal}
	line.reportStage("Copying rows", 250, 1000)
	line.clear()
	const drawn = "Copying rows: 250 of 1000 (25%)"
	if want := "\r" + drawn + "\r" + strings.Repeat(" ", len(drawn)) + "\r"; terminal.String() != want {
		t.Errorf("got %q, want %q", terminal.String(), want)
	}
}
