package wire_test

import (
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
