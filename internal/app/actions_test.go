package app

import (
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/store"
)

func carriesAnAuditEntry(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		return carriesAnAuditEntry(t.Elem())
	case reflect.Struct:
		return t == reflect.TypeFor[audit.Entry]() || slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
			return f.IsExported() && carriesAnAuditEntry(f.Type)
		})
	default:
		return false
	}
}

// A method that actionLog lacks is promoted from its store, and would log nothing.
func TestEveryWriteOfAnAuditEntryIsLogged(t *testing.T) {
	source, checked := string(must(os.ReadFile("actions.go"))), 0
	for method := range reflect.TypeFor[store.Store]().Methods() {
		if !slices.ContainsFunc(slices.Collect(method.Type.Ins()), carriesAnAuditEntry) {
			continue
		}
		checked++
		if !strings.Contains(source, "func (s actionLog) "+method.Name+"(") {
			t.Errorf("actionLog lacks %s", method.Name)
		}
	}
	if checked == 0 {
		t.Error("found no such method")
	}
}

func TestTheLogOfAnActionHidesAWebhooksURL(t *testing.T) {
	const url = "https://hooks.example/in?key=s3cret"
	logged := func(action audit.Action) string {
		var out strings.Builder
		entry := audit.Entry{Action: action, Subject: url, Reason: url + " is gone", Detail: "the events for " + url}
		_ = actionLog{log: slog.New(slog.NewTextHandler(&out, nil))}.note(&entry, nil)
		if entry.Subject != url {
			t.Errorf("the entry's own subject became %q", entry.Subject)
		}
		return out.String()
	}
	for _, action := range []audit.Action{audit.OutboxRetry, audit.OutboxDrop, audit.OutboxPark} {
		if line := logged(action); strings.Contains(line, "s3cret") || strings.Count(line, outbox.SinkName(url).Label()) != 3 {
			t.Errorf("the log has %s", line)
		}
	}
	if line := logged(audit.LedgerSettle); strings.Count(line, url) != 3 {
		t.Errorf("a GUID that looks like a URL is hidden in %s", line)
	}
}
