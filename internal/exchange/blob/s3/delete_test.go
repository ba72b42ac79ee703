package s3

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/blobtest"
	"github.com/waybill/waybill/test/testenv"
)

func setVersioning(t *testing.T, bucket string, status types.BucketVersioningStatus) {
	t.Helper()
	_, err := testenv.SharedMinIO(t).Client().PutBucketVersioning(t.Context(), &awss3.PutBucketVersioningInput{
		Bucket: &bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: status},
	})
	must(t, err)
}

// wantOnlyVersionOf checks that the bucket holds one version, and no delete marker.
func wantOnlyVersionOf(t *testing.T, bucket string, key blob.Key) {
	t.Helper()
	left, err := testenv.SharedMinIO(t).Client().ListObjectVersions(t.Context(), &awss3.ListObjectVersionsInput{Bucket: &bucket})
	must(t, err)
	if len(left.Versions) != 1 || aws.ToString(left.Versions[0].Key) != key.Name || len(left.DeleteMarkers) != 0 {
		t.Errorf("%d versions and %d delete markers are left, want only %q", len(left.Versions), len(left.DeleteMarkers), key.Name)
	}
}

func TestDeleteLeavesNoVersion(t *testing.T) {
	t.Parallel()
	for _, status := range []types.BucketVersioningStatus{types.BucketVersioningStatusEnabled, types.BucketVersioningStatusSuspended} {
		options := newBuckets(t)
		s, key := mustOpen(t, options), blobtest.NewKey()
		longer := blob.Key{Bucket: key.Bucket, Name: key.Name + "0"}
		blobtest.Create(t, s, key, []byte("before versioning"))
		setVersioning(t, options.PartnerBucket, types.BucketVersioningStatusEnabled)
		blobtest.Replace(t, s, key, []byte("a version"))
		blobtest.Create(t, s, longer, []byte("another object"))
		since := blobtest.NewKey()
		blobtest.Create(t, s, since, []byte("a version"))
		setVersioning(t, options.PartnerBucket, status)
		blobtest.Replace(t, s, since, []byte("written since"))

		blobtest.Delete(t, s, key)
		blobtest.Delete(t, s, since)
		wantOnlyVersionOf(t, options.PartnerBucket, longer)
	}
}

// Housekeeping repeats a delete only while it finds the object.
func TestADeniedDeleteNamesThePermissionAndLeavesTheObjectInSight(t *testing.T) {
	t.Parallel()
	var versionDeletes atomic.Int32
	for permission, needsIt := range map[string]func(*http.Request) bool{
		"s3:ListBucketVersions:":  listsVersions,
		"s3:DeleteObjectVersion:": func(r *http.Request) bool { return r.URL.Query().Has("versionId") && versionDeletes.Add(1) == 2 },
	} {
		options := newBuckets(t)
		front := startFront(t, &options)
		s, key, other := mustOpen(t, options), blobtest.NewKey(), blobtest.NewKey()
		setVersioning(t, options.PartnerBucket, types.BucketVersioningStatusEnabled)
		blobtest.Create(t, s, key, []byte("an earlier version"))
		blobtest.Replace(t, s, key, []byte("to be erased"))
		blobtest.Create(t, s, other, []byte("kept"))

		front.fail(1, needsIt, http.StatusForbidden, "AccessDenied")
		wantError(t, s.Delete(t.Context(), key), permission, options.PartnerBucket)
		blobtest.WantObject(t, s, key, []byte("to be erased"))
		blobtest.Delete(t, s, key)
		wantOnlyVersionOf(t, options.PartnerBucket, other)
	}
}

func TestWithoutVersioningDeleteNeedsNoListOfVersions(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	front := startFront(t, &options)
	s, key := mustOpen(t, options), blobtest.NewKey()
	blobtest.Create(t, s, key, []byte("to be erased"))
	front.fail(1, func(r *http.Request) bool { return r.Method == http.MethodDelete }, http.StatusForbidden, "AccessDenied")
	wantError(t, s.Delete(t.Context(), key), "s3:DeleteObject:", options.PartnerBucket)
	front.fail(1, listsVersions, http.StatusForbidden, "AccessDenied")
	blobtest.Delete(t, s, key)
	wantEmpty(t, options.PartnerBucket)
}

func listsVersions(r *http.Request) bool { return r.URL.Query().Has("versions") }
