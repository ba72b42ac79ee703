package config

import (
	"strings"
	"testing"
)

func TestSeveralValuesWithoutBracketsDrawAWarning(t *testing.T) {
	const route = "relay: {targets: {bank: {url: 'http://127.0.0.1'}}}\nroutes:\n  - message_type: T\n    target: bank\n    partners: "
	for partners, warns := range map[string]bool{
		"acme, globex": true, "acme;globex": true, "acme globex": true, `"acme, globex"`: true, "\n      - acme, globex": true,
		"${TWO}": true, `["${TWO}"]`: true,
		"acme": false, "[acme, globex]": false, `["Acme, Inc."]`: false, "[Acme Bank]": false, "${ONE}": false,
	} {
		c := loadText(t, route+partners, "ONE=acme", "TWO=acme,globex")
		if got := Problems(c.Warnings).Error(); strings.Contains(got, ":5: routes[0].partners: ") != warns || strings.Contains(got, "brackets") != warns {
			t.Errorf("partners: %s draws %q", partners, got)
		}
	}
	equal(t, "a variable's list", loadText(t, route+"x", "WAYBILL_ROUTES_0_PARTNERS=acme, globex").Warnings, nil)
}

func TestARefusedListWithoutBracketsGetsTheSameHint(t *testing.T) {
	for _, text := range []string{
		"exchange:\n  media_types: application/xml, text/csv",
		"relay:\n  targets:\n    bank:\n      url: http://127.0.0.1\n      not_executed:\n        status: 429, 503",
	} {
		if got := problemsOf(t, Sources{File: writeConfig(t, text)}).Error(); !strings.Contains(got, "brackets") {
			t.Errorf("%s is refused with %q", text, got)
		}
	}
}
