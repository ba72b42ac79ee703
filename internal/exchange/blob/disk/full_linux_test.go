package disk

import (
	"errors"
	"syscall"
	"testing"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/blobtest"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// A limit on file size makes the kernel refuse a write halfway, as a full disk
// does. It holds for the whole process, so this test is not parallel.
func TestAWriteThatRunsOutOfSpaceLeavesNothing(t *testing.T) {
	s, fresh, present := openAt(t, t.TempDir()), blobtest.NewKey(), blobtest.NewKey()
	blobtest.Create(t, s, present, []byte("kept"))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	content := spool.FromBytes(make([]byte, 2<<20))
	_, createErr := s.Create(t.Context(), fresh, content, blob.Attributes{})
	_, replaceErr := s.Replace(t.Context(), present, content, blob.Attributes{})
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	if !errors.Is(createErr, syscall.EFBIG) || !errors.Is(replaceErr, syscall.EFBIG) {
		t.Errorf("Create = %v, Replace = %v; want the kernel's refusal", createErr, replaceErr)
	}
	blobtest.WantAbsent(t, s, fresh)
	blobtest.WantObject(t, s, present, []byte("kept"))
	wantTemps(t, s, 0)
}
