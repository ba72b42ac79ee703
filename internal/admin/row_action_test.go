package admin

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/admin/job"
)

func TestEveryDefinitionIsComplete(t *testing.T) {
	names, rowNames := map[job.Action]bool{}, map[job.Action]bool{}
	for _, a := range Actions {
		if names[a.Name] || strings.Contains(a.Path, "{") != (a.On != "") || a.Audit == "" && a != RunJob.Action {
			t.Errorf("%s is defined twice, has no audit action, or has a path that does not suit its subject", a.Name)
		}
		names[a.Name] = true
	}
	for _, a := range RowActions {
		if rowNames[a.Name] || a.On == "" || a.Title == "" || a.Effect == "" || a.apply == nil {
			t.Errorf("%s is defined twice, or lacks its kind, its words or its work", a.Name)
		}
		rowNames[a.Name] = true
		if (a.On == OnTransaction) != (a.States != nil) || (a.On == OnMessage) != (a.fitsMessage != nil) || (a.On == OnTarget) != (a.fitsTarget != nil) {
			t.Errorf("%s does not say which items of its kind it fits", a.Name)
		}
	}
}
