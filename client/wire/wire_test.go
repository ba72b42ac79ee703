package wire_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/waybill/waybill/client/wire"
)

func TestParseMessageID(t *testing.T) {
	for text, want := range map[string]wire.MessageID{
		" 0B9F6C1E-5d0a-4c57-9a43-6f2f0c7d8e11\n": "0b9f6c1e-5d0a-4c57-9a43-6f2f0c7d8e11",
		"1-2-3-4-5":         "00000001-0002-0003-0004-000000000005",
		"123456789-2-3-4-5": "",
		"1-2-3-4":           "",
		"1-2-3-4-5-6":       "",
		"1--3-4-5":          "",
		"1-2-3-4-g":         "",
		"":                  "",
	} {
		if got, err := wire.ParseMessageID(text); got != want || errors.Is(err, wire.ErrBadMessageID) != (want == "") {
			t.Errorf("%q gives %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestValidateGUID(t *testing.T) {
	longest := wire.GUID(strings.Repeat("a", wire.MaxGUID))
	for guid, valid := range map[wire.GUID]bool{
		"transfer-4711": true, "a/b?c": true, `"`: true, "...": true, longest: true,
		"": false, longest + "a": false, "a b": false, "é": false, "a\n": false, ".": false, "..": false, `"a"`: false,
	} {
		if err := guid.Validate(); (err == nil) != valid {
			t.Errorf("%q: %v", guid, err)
		}
	}
}

func TestACursorIsAStringInJSON(t *testing.T) {
	const text = `"9223372036854775807"`
	var cursor wire.Cursor
	if err := json.Unmarshal([]byte(text), &cursor); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(cursor); err != nil || string(again) != text {
		t.Errorf("it comes back as %s: %v", again, err)
	}
	for _, bad := range []string{"-1", "x", "9223372036854775808"} {
		if _, err := wire.ParseCursor(bad); !errors.Is(err, wire.ErrBadCursor) {
			t.Errorf("%q: %v", bad, err)
		}
	}
}
