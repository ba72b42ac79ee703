package app

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/audit"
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
