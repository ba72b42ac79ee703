package quota

import (
	"errors"
	"testing"
)

func wantRefusal(t *testing.T, err error, share bool) {
	t.Helper()
	if exceeded, ok := errors.AsType[*ExceededError](err); !ok || exceeded.Share != share {
		t.Errorf("got %v, want a refusal with Share %t", err, share)
	}
}

func TestSharesAndTheTotal(t *testing.T) {
	q := New("lists", 10, 6)
	a, b := q.For("a"), q.For("b")
	if err := errors.Join(a.Add(6), b.Add(4)); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, a.Add(1), true)
	wantRefusal(t, b.Add(1), false)
	for _, r := range []*Reservation{&a, &a, &b} {
		r.Free()
	}
	if q.Used() != 0 || len(q.by) != 0 {
		t.Errorf("%d are left, held by %v", q.Used(), q.by)
	}
}

func TestAQuotaIsOverdrawnOnce(t *testing.T) {
	q := New("answers", 10, 6)
	a, b := q.For("a"), q.For("b")
	if err := a.AddUnlessExceeded(11); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, a.AddUnlessExceeded(1), true)
	wantRefusal(t, b.AddUnlessExceeded(1), false)
	if b.AddUnchecked(3); b.Held() != 3 || q.Used() != 14 {
		t.Errorf("b holds %d of %d", b.Held(), q.Used())
	}
}
