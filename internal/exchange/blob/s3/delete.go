package s3

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// Delete implements blob.Store. In a bucket with versioning, a plain delete only hides the
// object behind a marker, and would hide from Stat what a failure leaves.
func (s *Store) Delete(ctx context.Context, key blob.Key) error {
	at, err := s.locate(key)
	if err != nil {
		return err
	}
	switch head, err := s.client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &at.bucket, Key: &at.key}); {
	case err == nil && head.VersionId != nil:
		return s.deleteVersions(ctx, at, true)
	case err != nil && httpStatus(err) != http.StatusNotFound && httpStatus(err) != http.StatusForbidden:
		return failure(ctx, "delete from", at.bucket, err)
	}
	out, err := s.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &at.bucket, Key: &at.key})
	if err != nil {
		return permissionFailure(ctx, "delete from", at.bucket, "s3:DeleteObject", err)
	}
	// There may be versions all the same: MinIO reports no marker while versioning is suspended.
	return s.deleteVersions(ctx, at, aws.ToBool(out.DeleteMarker))
}

// deleteVersions deletes them one by one. Unless some are known to exist, a refusal to list them is no error.
func (s *Store) deleteVersions(ctx context.Context, at object, known bool) error {
	versions, err := s.versionsOf(ctx, at)
	switch code := errorCode(err); {
	case !known && (code == "AccessDenied" || code == "NotImplemented"):
		return nil // A bucket without versioning needs no further permission.
	case err != nil:
		return permissionFailure(ctx, "list an object's versions in", at.bucket, "s3:ListBucketVersions", err)
	}
	for _, version := range versions {
		if _, err := s.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &at.bucket, Key: &at.key, VersionId: version}); err != nil {
			return permissionFailure(ctx, "delete an object's version from", at.bucket, "s3:DeleteObjectVersion", err)
		}
	}
	return nil
}

// versionsOf lists an object's version ids, oldest first, and then those of its delete
// markers. Deleting in any other order would bring an earlier version back.
func (s *Store) versionsOf(ctx context.Context, at object) ([]*string, error) {
	var versions, markers []*string
	for pages := awss3.NewListObjectVersionsPaginator(s.client, &awss3.ListObjectVersionsInput{Bucket: &at.bucket, Prefix: &at.key}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, version := range page.Versions {
			if aws.ToString(version.Key) == at.key {
				versions = append(versions, version.VersionId)
			}
		}
		for _, marker := range page.DeleteMarkers {
			if aws.ToString(marker.Key) == at.key {
				markers = append(markers, marker.VersionId)
			}
		}
	}
	slices.Reverse(versions)
	return append(versions, markers...), nil
}

// permissionFailure is failure for a request that the hub's start has not tried.
func permissionFailure(ctx context.Context, action, bucket, permission string, err error) error {
	if errorCode(err) == "AccessDenied" {
		return fmt.Errorf("the hub needs the permission %s: %w", permission, failure(ctx, action, bucket, err))
	}
	return failure(ctx, action, bucket, err)
}
