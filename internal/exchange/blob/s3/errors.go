package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// failure keeps S3's own words for the log, but none of the SDK's types.
func failure(ctx context.Context, action, bucket string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s the S3 bucket %q: %w", action, bucket, ctx.Err())
	}
	return fmt.Errorf("%s the S3 bucket %q: %s", action, bucket, err.Error())
}

// objectFailure goes by the error's code, since a 404 may also come from a
// missing bucket or from a proxy.
func objectFailure(ctx context.Context, action, bucket string, err error) error {
	if errorCode(err) == "NoSuchKey" {
		return blob.ErrNotFound
	}
	return failure(ctx, action, bucket, err)
}

// readFailure is objectFailure for a GET or HEAD of an object.
func readFailure(ctx context.Context, bucket string, err error) error {
	// Bad credentials and a skewed clock are 403 too, under codes of their own. A HEAD has no code.
	if httpStatus(err) == http.StatusForbidden && slices.Contains([]string{"AccessDenied", "Forbidden"}, errorCode(err)) {
		return fmt.Errorf("%w: %w", blob.ErrDenied, failure(ctx, "read from", bucket, err))
	}
	return objectFailure(ctx, "read from", bucket, err)
}

func errorCode(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

func httpStatus(err error) int {
	var answer *smithyhttp.ResponseError
	if errors.As(err, &answer) && answer.Response != nil && answer.Response.Response != nil {
		return answer.HTTPStatusCode()
	}
	return 0
}
