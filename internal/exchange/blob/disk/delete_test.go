package disk

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/waybill/waybill/internal/exchange/blob/blobtest"
)

func TestDeleteTakesBothFilesOfAnObjectWithoutKeys(t *testing.T) {
	t.Parallel()
	keyless, keyed := bothForms(t)
	key := blobtest.NewKey()
	blobtest.Create(t, keyed, key, []byte("encrypted"))
	must(t, os.WriteFile(pathOf(t, keyed, key), marked(key), 0o600))
	blobtest.Delete(t, keyless, key)
	blobtest.WantAbsent(t, keyed, key)
}

func TestDeleteFailsWhileTheFolderIsMissing(t *testing.T) {
	t.Parallel()
	s, _ := bothForms(t)
	key := blobtest.NewKey()
	must(t, os.Remove(filepath.Dir(pathOf(t, s, key))))
	if err := s.Delete(t.Context(), key); err == nil {
		t.Error("Delete succeeded, though the object may lie on a volume that is not mounted")
	}
}
