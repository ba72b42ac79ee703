package blobtest

import (
	"errors"
	"testing"

	"github.com/waybill/waybill/internal/exchange/blob"
)

func marks(t *testing.T, store blob.Store) {
	marker, ok := store.(blob.Marker)
	if !ok {
		t.Skip("the store keeps no marks")
	}
	ctx := t.Context()
	want := func(bucket blob.Bucket, mark string, wantErr error) {
		t.Helper()
		if got, err := marker.MarkGet(ctx, bucket); string(got) != mark || !errors.Is(err, wantErr) {
			t.Fatalf("the %s mark is %q, %v; want %q, %v", bucket, got, err, mark, wantErr)
		}
	}
	want(blob.Partner, "", blob.ErrNotFound)
	if err := marker.MarkCreate(ctx, blob.Partner, []byte("first")); err != nil {
		t.Fatal(err)
	}
	if err := marker.MarkCreate(ctx, blob.Partner, []byte("second")); !errors.Is(err, blob.ErrExists) {
		t.Fatalf("a second create gave %v", err)
	}
	want(blob.Partner, "first", nil)
	want(blob.Internal, "", blob.ErrNotFound)
	for _, bucket := range []blob.Bucket{blob.Partner, blob.Internal} {
		if err := marker.MarkReplace(ctx, bucket, []byte("third")); err != nil {
			t.Fatal(err)
		}
		want(bucket, "third", nil)
	}
}
