package doctor

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/relay/template"
)

func FuzzParseValues(f *testing.F) {
	for _, seed := range []string{"header.x-tenant=a=b", "{request.amount}=10", "caller=", "guid=1", "nothing=1", "body", "path}{method=1", "=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pair string) {
		values, err := ParseValues([]string{pair})
		if (err == nil) != (len(values) == 1) {
			t.Fatalf("got %v and %v", values, err)
		}
		for name, text := range values {
			if name.Source == template.GUID || !strings.HasSuffix(pair, "="+text) {
				t.Errorf("%q gave %v = %q", pair, name, text)
			}
		}
	})
}
