package cli

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
)

// A backend's "not executed" from before that time proves nothing.
func TestASheetShowsResolveAfter(t *testing.T) {
	var sheet strings.Builder
	if err := writeSheet(&sheet, []admin.Transaction{{Transaction: wire.Transaction{GUID: "g", ResolveAfter: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}}}); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(sheet.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	if column := slices.Index(rows[0], "resolveafter"); column < 0 || rows[1][column] != "2030-01-02T03:04:05Z" {
		t.Errorf("got %s", &sheet)
	}
}
