package s3

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// Delete implements blob.Store. A bucket with versioning only hides the object
// behind a marker, so the versions are then deleted one by one.
func (s *Store) Delete(ctx context.Context, key blob.Key) error {
	at, err := s.locate(key)
	if err != nil {
		return err
	}
	out, err := s.client.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: &at.bucket, Key: &at.key})
	if err != nil {
		return permissionFailure(ctx, "delete from", at.bucket, "s3:DeleteObject", err)
	}
	// The versions are listed in any case: MinIO reports no marker while versioning is suspended.
	versions, err := s.versionsOf(ctx, at)
	switch code := errorCode(err); {
	case !aws.ToBool(out.DeleteMarker) && (code == "AccessDenied" || code == "NotImplemented"):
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

// versionsOf lists an object's version ids. Those of its delete markers come last:
// deleting one earlier would bring the object back.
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
	return append(versions, markers...), nil
}

// permissionFailure is failure for a request that the hub's start has not tried.
func permissionFailure(ctx context.Context, action, bucket, permission string, err error) error {
	if errorCode(err) == "AccessDenied" {
		return fmt.Errorf("the hub needs the permission %s: %w", permission, failure(ctx, action, bucket, err))
	}
	return failure(ctx, action, bucket, err)
}
