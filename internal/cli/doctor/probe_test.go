package doctor

import (
	"fmt"
	"strings"
	"testing"
)

func TestAValueForTheProbeNamesOnePlaceholder(t *testing.T) {
	for pair, want := range map[string]string{
		"header.x-tenant=a=b": "map[{header.X-Tenant}:a=b] <nil>",
		"{request.amount}=10": "map[{request.amount}:10] <nil>",
		"guid=1":              "cannot set guid",
		"nothing=1":           "takes a placeholder",
		"body":                "takes a placeholder",
		"path}{method=1":      "takes a placeholder",
		"=1":                  "takes a placeholder",
	} {
		if got := fmt.Sprintln(ParseValues([]string{pair})); !strings.Contains(got, want) {
			t.Errorf("%s gave %s", pair, got)
		}
	}
}
