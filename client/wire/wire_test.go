package wire_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/waybill/waybill/client/wire"
)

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
