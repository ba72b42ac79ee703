package disk

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/blobtest"
)

func TestAMarkOutlastsASweepAndIsCopied(t *testing.T) {
	t.Parallel()
	dir, copied := t.TempDir(), filepath.Join(t.TempDir(), "copy")
	s := openAt(t, dir)
	blobtest.Create(t, s, blobtest.NewKey(), []byte("old"))
	if err := s.MarkCreate(t.Context(), blob.Partner, []byte("mark")); err != nil {
		t.Fatal(err)
	}
	if removed, err := s.Sweep(t.Context(), -time.Hour); removed != 1 || err != nil {
		t.Fatalf("the sweep removed %d, %v", removed, err)
	}
	if objects, err := CopyTo(t.Context(), dir, copied); objects != 0 || err != nil {
		t.Fatalf("%d objects were copied, %v", objects, err)
	}
	if mark, err := At(copied).MarkGet(t.Context(), blob.Partner); string(mark) != "mark" {
		t.Errorf("the copy's mark is %q, %v", mark, err)
	}
}
