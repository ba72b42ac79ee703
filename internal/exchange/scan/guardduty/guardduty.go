// Package guardduty reads the verdicts of GuardDuty Malware Protection for S3
// from an SQS queue. Start with Listener.handle, which decides each message's fate.
package guardduty

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	// pollers each work on up to batchSize messages at once.
	pollers            = 4
	defaultMaxReceives = 10

	// applyTimeout and finishTimeout together stay within visibilityTimeout, so
	// that no other node gets a message which is being worked on.
	applyTimeout  = 20 * time.Second
	finishTimeout = 8 * time.Second
	// stopGrace is how long a message may still be deleted or handed back once Run's context has ended.
	stopGrace = time.Second

	maxQueueDelay   = 30 * time.Second
	maxMessageDelay = 15 * time.Minute
)

// DropReason says why a message was deleted without being applied. It is fit for a metric's label.
type DropReason string

// The reasons to drop a message.
const (
	DropMalformed   DropReason = "malformed"    // not JSON, or not a scan result
	DropWrongBucket DropReason = "wrong_bucket" // about another bucket
	DropBadKey      DropReason = "bad_key"      // about an object that is no message
	DropVoid        DropReason = "void"         // refused with exchange.ErrReportVoid
	DropNoMessage   DropReason = "no_message"   // still exchange.ErrReportEarly at the last receive
	DropExhausted   DropReason = "exhausted"    // still a passing fault at the last receive
)

// Options describe the queue. QueueURL and Bucket are required.
type Options struct {
	QueueURL string
	// Endpoint is where SQS is called. By default that is AWS, or the host of a
	// QueueURL that is not AWS's.
	Endpoint string
	// Region defaults to the one in QueueURL, then to the AWS configuration's.
	Region string
	// AccessKey and SecretKey, if set, replace the AWS credential chain.
	AccessKey, SecretKey string
	// Bucket is the partner bucket. Verdicts on others are dropped.
	Bucket string
	// MaxReceives is how often a verdict is tried; ten by default.
	MaxReceives int
	Log         *slog.Logger
	// Dropped, if set, is told of every drop, from several goroutines.
	Dropped func(reason DropReason)
}

// Listener applies the verdicts on a queue. Any number of nodes may listen to one.
type Listener struct {
	options Options
	queue   *queue
	pollers int
	apply   func(context.Context, exchange.Report) error
	// maxReceiveCount is that of the queue's redrive policy, or zero.
	maxReceiveCount atomic.Int64
}

// New contacts nobody. Apply returns nil once the verdict is committed. It is
// called from several goroutines, and may get a report more than once.
func New(ctx context.Context, options Options, apply func(context.Context, exchange.Report) error) (*Listener, error) {
	if options.Bucket == "" {
		return nil, errors.New("scan.sqs needs storage.s3.partner_bucket, whose objects GuardDuty scans")
	}
	queue, err := newQueue(ctx, options)
	if err != nil {
		return nil, err
	}
	options.MaxReceives = cmp.Or(options.MaxReceives, defaultMaxReceives)
	options.Log = cmp.Or(options.Log, slog.Default())
	return &Listener{options: options, queue: queue, pollers: pollers, apply: apply}, nil
}

// Run applies verdicts until ctx ends, and then returns nil. It outlasts a dead queue.
func (l *Listener) Run(ctx context.Context) error {
	defer l.queue.closeIdle()
	var group sync.WaitGroup
	group.Go(func() { chore.Run(ctx, l.options.Log, l.redriveChore()) })
	for range l.pollers {
		group.Go(func() { l.poll(ctx) })
	}
	group.Wait()
	return nil
}

// poll backs off while the queue or the hub's own stores fail. Otherwise it would
// go through the whole queue again and again, and use up every verdict's receives.
func (l *Listener) poll(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		if l.round(ctx) {
			failures = 0
			continue
		}
		failures++
		backoff.Sleep(ctx, backoff.Delay(failures, time.Second, maxQueueDelay))
	}
}

// round handles one batch. It reports false if there was none to be had, or if
// every verdict in it met a fault.
func (l *Listener) round(ctx context.Context) bool {
	messages, err := l.queue.receive(ctx)
	if err != nil {
		if ctx.Err() == nil {
			l.options.Log.Warn("cannot read verdicts", "error", err)
		}
		return false
	}
	var (
		group  sync.WaitGroup
		faults atomic.Int64
	)
	for _, message := range messages {
		group.Go(func() {
			if isFault(l.handle(ctx, message)) {
				faults.Add(1)
			}
		})
	}
	group.Wait()
	return len(messages) == 0 || faults.Load() < int64(len(messages))
}

// isFault tells the hub's own trouble from what is wrong with one verdict.
func isFault(err error) bool {
	_, bad := errors.AsType[*badBody](err)
	return err != nil && !bad && !errors.Is(err, exchange.ErrReportVoid) && !errors.Is(err, exchange.ErrReportEarly)
}

// handle applies a verdict and then deletes its message or hands it back. It returns why the verdict was not applied.
func (l *Listener) handle(ctx context.Context, message types.Message) error {
	log := l.options.Log.With("sqs_message", aws.ToString(message.MessageId))
	receives, _ := strconv.Atoi(message.Attributes[string(receiveCount)])

	report, err := parse(aws.ToString(message.Body), l.options.Bucket)
	if err == nil {
		log = log.With("messageId", report.ID, "result", printable(report.Result), "receives", receives)
		applyCtx, cancel := context.WithTimeout(ctx, applyTimeout)
		err = l.apply(applyCtx, report)
		cancel()
	}
	// Being cut off by a shutdown is no reason to give a verdict up.
	reason := dropReason(report, err, receives >= l.options.MaxReceives && ctx.Err() == nil)

	ctx, cancel := finishContext(ctx)
	defer cancel()
	// A verdict that failed and is not to be dropped goes back to the queue. Every other is deleted.
	if err != nil && reason == "" {
		level := slog.LevelWarn
		if errors.Is(err, exchange.ErrReportEarly) {
			level = slog.LevelInfo
		}
		if count := l.maxReceiveCount.Load(); count > 0 && int64(receives) >= count {
			log.Warn("verdict goes to the dead-letter queue", "error", err)
		} else {
			log.Log(ctx, level, "verdict left on the queue", "error", err)
		}
		if err := l.queue.hide(ctx, message, l.delayAfter(receives)); err != nil {
			log.Warn("verdict comes again after the visibility timeout", "error", err)
		}
		return err
	}
	if kept := l.queue.delete(ctx, message); kept != nil {
		log.Warn("verdict comes again after the visibility timeout", "error", kept)
	} else if reason != "" {
		log.Warn("verdict dropped", "reason", reason, "error", err)
		if l.options.Dropped != nil {
			l.options.Dropped(reason)
		}
	}
	return err
}

// dropReason is empty for a report that was applied or should come again.
func dropReason(report exchange.Report, err error, lastReceive bool) DropReason {
	if bad, ok := errors.AsType[*badBody](err); ok {
		return bad.reason
	}
	switch {
	case errors.Is(err, exchange.ErrReportVoid):
		return DropVoid
	case err == nil, !lastReceive:
		return ""
	case errors.Is(err, exchange.ErrReportEarly):
		return DropNoMessage
	case report.Verdict.Status == exchange.ThreatsFound:
		// Losing any other verdict keeps a message blocked. Losing this one may keep malware served.
		return ""
	default:
		return DropExhausted
	}
}

// finishContext outlives ctx by stopGrace, so that a shutdown hands its messages back.
func finishContext(ctx context.Context) (context.Context, context.CancelFunc) {
	finish, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })
	return finish, func() { stop(); cancel() }
}
