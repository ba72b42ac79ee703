package backup

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/waybill/waybill/internal/auth/websession"
	"github.com/waybill/waybill/internal/store/sqlite"
)

func TestARestoreBringsNoSessionBack(t *testing.T) {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "waybill.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	sessions := websession.New(db, websession.DefaultLimits)
	secret, err := sessions.Begin(t.Context(), "acme", []byte("proof"))
	if err = errors.Join(err, (&amendment{database: db, report: &Report{}}).apply(t.Context())); err != nil {
		t.Fatal(err)
	}
	if _, err := sessions.Find(t.Context(), secret); !errors.Is(err, websession.ErrEnded) {
		t.Errorf("the session is still there: %v", err)
	}
}
