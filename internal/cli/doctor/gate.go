package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/s3"
	"github.com/waybill/waybill/internal/exchange/scan/clamd"
	"github.com/waybill/waybill/internal/exchange/scan/guardduty"
)

// These checks try what the malware gate rests on: the sources of verdicts, and
// buckets in which no upload can replace scanned bytes.

func bucketWrites(bucket blob.Bucket, part string) check {
	return func(ctx context.Context, cfg config.Config) []Finding {
		err := s3.Probe(ctx, app.S3Options(cfg, silent), bucket)
		switch {
		case err == nil:
			return fine(part, "a test object was written and read, and could not be overwritten")
		case errors.Is(err, s3.ErrUnreached):
			return nil // the check of storage.s3 says why
		case !errors.Is(err, blob.ErrDenied):
			return failure(part, err, "check the server and the permissions; with SSE-KMS, kms:GenerateDataKey and kms:Decrypt are among them")
		case bucket == blob.Partner && cfg.Scan.SQS != nil && cfg.Scan.Clamd == nil:
			return warning(part, "the hub may not read an object that it has just written, as under GuardDuty's tag-based bucket policy, "+
				"so a message that is released or was never scanned cannot be downloaded",
				"exempt the hub's role from the policy's denial of s3:GetObject; the hub's own gate holds what is not clean")
		}
		return failure(part, err, "allow s3:GetObject, with SSE-KMS also kms:Decrypt, and exempt the hub's role from a tag-based bucket policy")
	}
}

func clamdDaemon(ctx context.Context, cfg config.Config) []Finding {
	const part = "scan.clamd"
	scanner := clamd.New(cfg.Scan.Clamd.Address)
	if err := scanner.Probe(ctx); err != nil {
		return failure(part, err, "check scan.clamd.address and clamd.conf; messages wait until it answers")
	}
	limits, err := scanner.Limits(ctx)
	if err != nil {
		return warning(part, err.Error(), "check that MaxFileSize and MaxScanSize are equal in clamd.conf, and above exchange.max_body")
	}
	findings := fine(part, "it answers, and reports the files that it skips or cuts short")
	if flaw := limits.Flaw(); flaw != nil {
		findings = failure(part, flaw, "")
	}
	return slices.Concat(findings, bodyFits(ctx, scanner, limits, cfg.Exchange.MaxBody))
}

func bodyFits(ctx context.Context, scanner *clamd.Client, limits clamd.Limits, maxBody config.Size) []Finding {
	const part, advice = "exchange.max_body", "raise StreamMaxLength, MaxFileSize and MaxScanSize in clamd.conf, or lower exchange.max_body"
	if maxBody.Bytes() > limits.Largest {
		return warning(part, fmt.Sprintf("it is %s, but clamd scans only %s, so a larger message is SCAN_FAILED", maxBody, config.Size(limits.Largest)), advice)
	}
	switch takes, err := scanner.TakesStream(ctx, maxBody.Bytes()); {
	case err != nil:
		return warning(part, "clamd's StreamMaxLength could not be tried: "+err.Error(), "check that it is not below "+maxBody.String())
	case !takes:
		return warning(part, fmt.Sprintf("it is %s, which is above clamd's StreamMaxLength, so a large message is SCAN_FAILED", maxBody), advice)
	}
	return nil
}

func verdictQueue(ctx context.Context, cfg config.Config) []Finding {
	const part, advice = "scan.sqs", "check queue_url, the region and the credentials"
	queue, err := guardduty.New(ctx, app.SQSOptions(cfg, silent), nil)
	if err == nil {
		err = queue.Check(ctx)
	}
	if redrive, ok := errors.AsType[*guardduty.RedriveError](err); ok {
		return warning(part, redrive.Error(), fmt.Sprintf("raise maxReceiveCount to %d or more, or remove the redrive policy", redrive.MaxReceives))
	} else if err != nil {
		return failure(part, err, advice)
	}
	return fine(part, "the queue exists; no message was taken")
}
