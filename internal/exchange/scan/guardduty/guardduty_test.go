package guardduty

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"go.uber.org/goleak"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	// Nothing of the developer's own AWS account may be found.
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	testenv.Main(m, func() error { return goleak.Find() })
}

var errDatabase = errors.New("the database is down")

// fixture is a queue, and what a listener on it has done.
type fixture struct {
	t       *testing.T
	moto    *testenv.Moto
	options Options
	// pollers is one unless a test bears duplicates: moto can give one message to two at once.
	pollers int
	applies atomic.Int32
	drops   chan DropReason

	mu  sync.Mutex
	log strings.Builder
}

func newFixture(t *testing.T) *fixture {
	moto := testenv.SharedMoto(t)
	f := &fixture{t: t, moto: moto, pollers: 1, drops: make(chan DropReason, 100)}
	f.options = Options{
		QueueURL: moto.NewQueue(t), Endpoint: moto.Endpoint, Region: moto.Region, AccessKey: moto.AccessKey, SecretKey: moto.SecretKey,
		Bucket: bucket, MaxReceives: 2, Log: slog.New(slog.NewTextHandler(f, nil)),
		Dropped: func(reason DropReason) { f.drops <- reason },
	}
	return f
}

func (f *fixture) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log.Write(line)
}

func (f *fixture) logged(text string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Contains(f.log.String(), text)
}

// listen runs a listener until stop is called or the test ends. Apply is told the number of its call.
func (f *fixture) listen(apply func(ctx context.Context, call int32) error) (listener *Listener, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	listener, err := New(ctx, f.options, func(ctx context.Context, report exchange.Report) error {
		if report.ID != key || report.ETag != "abc-2" {
			f.t.Errorf("got report %+v", report)
		}
		return apply(ctx, f.applies.Add(1))
	})
	if err != nil {
		f.t.Fatal(err)
	}
	listener.pollers = f.pollers
	done := make(chan error)
	go func() { done <- listener.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			f.t.Errorf("Run = %v", err)
		}
	})
	f.t.Cleanup(stop)
	return listener, stop
}

func (f *fixture) send(body string) {
	if _, err := f.moto.Client().SendMessage(f.t.Context(), &sqs.SendMessageInput{QueueUrl: &f.options.QueueURL, MessageBody: &body}); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) empty() bool {
	answer, err := f.moto.Client().GetQueueAttributes(f.t.Context(), &sqs.GetQueueAttributesInput{
		QueueUrl: &f.options.QueueURL, AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	})
	if err != nil {
		f.t.Fatal(err)
	}
	return answer.Attributes["ApproximateNumberOfMessages"] == "0" && answer.Attributes["ApproximateNumberOfMessagesNotVisible"] == "0"
}

func TestMessageLeavesTheQueueOnlyWhenAppliedOrHopeless(t *testing.T) {
	t.Parallel()
	clean, threat := flat(bucket, key, "NO_THREATS_FOUND"), native("COMPLETED", "THREATS_FOUND", `"threats":null`)
	early := fmt.Errorf("message: %w", exchange.ErrReportEarly)
	for name, test := range map[string]struct {
		body    string
		answers []error // of apply, one for each call
		drop    DropReason
	}{
		"applied":                        {clean, []error{nil}, ""},
		"applied after a fault":          {clean, []error{errDatabase, nil}, ""},
		"applied once its row has come":  {clean, []error{early, nil}, ""},
		"threat outlasts max receives":   {threat, []error{errDatabase, errDatabase, nil}, ""},
		"fault until the last receive":   {clean, []error{errDatabase, errDatabase}, DropExhausted},
		"threat whose row never comes":   {threat, []error{early, early}, DropNoMessage},
		"verdict on other bytes":         {threat, []error{fmt.Errorf("etag: %w", exchange.ErrReportVoid)}, DropVoid},
		"not JSON":                       {"<xml/>", nil, DropMalformed},
		"verdict about another's bucket": {flat("other", key, "NO_THREATS_FOUND"), nil, DropWrongBucket},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.send(test.body)
			_, stop := f.listen(func(_ context.Context, call int32) error {
				if int(call) > len(test.answers) {
					return nil
				}
				return test.answers[call-1]
			})
			testenv.Eventually(t, "the queue is empty", f.empty)
			if test.drop != "" {
				testenv.Eventually(t, "the drop is counted", func() bool { return len(f.drops) > 0 })
			}
			stop()
			var drop DropReason
			if len(f.drops) > 0 {
				drop = <-f.drops
			}
			if got := int(f.applies.Load()); got != len(test.answers) || drop != test.drop || len(f.drops) > 0 {
				t.Errorf("%d calls and drop %q, want %d and %q", got, drop, len(test.answers), test.drop)
			}
			if f.logged("verdict dropped") != (test.drop != "") {
				t.Errorf("the log is %q", f.log.String())
			}
		})
	}
}

func TestShutdownKeepsTheVerdictUnderWay(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.options.MaxReceives = 1
	f.send(flat(bucket, key, "NO_THREATS_FOUND"))
	_, stop := f.listen(func(ctx context.Context, _ int32) error {
		<-ctx.Done()
		return ctx.Err()
	})
	testenv.Eventually(t, "the verdict is being applied", func() bool { return f.applies.Load() == 1 })
	stop()
	if f.empty() || len(f.drops) > 0 {
		t.Error("the verdict was dropped")
	}
}

func TestListenerOutlastsADeadQueue(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := testenv.StartProxy(t, f.moto.Address)
	proxy.Refuse()
	f.options.Endpoint, f.pollers = "http://"+proxy.Addr, pollers
	const count = batchSize + 2
	for range count {
		f.send(flat(bucket, key, "FAILED"))
	}
	listener, _ := f.listen(func(context.Context, int32) error { return nil })
	testenv.Eventually(t, "the fault is logged", func() bool { return f.logged("cannot read verdicts") })
	if err := listener.Check(t.Context()); err == nil {
		t.Error("Check passed on a dead queue")
	}

	proxy.Heal()
	testenv.Eventually(t, "the queue is empty", f.empty)
	if err := listener.Check(t.Context()); err != nil || f.applies.Load() < count {
		t.Errorf("%d of %d verdicts applied; Check = %v", f.applies.Load(), count, err)
	}
}

func TestCheckNamesAMissingQueue(t *testing.T) {
	t.Parallel()
	options := newFixture(t).options
	options.QueueURL += "-absent"
	listener, err := New(t.Context(), options, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := listener.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "does not exist: check scan.sqs.queue_url") {
		t.Errorf("Check = %v", err)
	}
}

func TestIncompleteOptionsStopTheStart(t *testing.T) {
	t.Parallel()
	queueURL := "http://" + testenv.FreeAddress(t) + "/1/q"
	for text, options := range map[string]Options{
		"partner_bucket":  {QueueURL: queueURL, Region: "us-east-1"},
		"queue_url":       {QueueURL: "verdicts", Region: "us-east-1", Bucket: bucket},
		"scan.sqs.region": {QueueURL: queueURL, Bucket: bucket},
	} {
		options.AccessKey, options.SecretKey = "key", "secret"
		if _, err := New(t.Context(), options, nil); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("New = %v, want an error with %q", err, text)
		}
	}
}

func TestQueueURLTellsRegionOrEndpoint(t *testing.T) {
	t.Parallel()
	for queueURL, want := range map[string][2]string{
		"https://sqs.eu-central-2.amazonaws.com/1/q":                   {"eu-central-2", ""},
		"https://sqs-fips.us-gov-west-1.amazonaws.com/1/q":             {"us-gov-west-1", ""},
		"https://cn-north-1.queue.amazonaws.com.cn/1/q":                {"cn-north-1", ""},
		"https://vpce-0a1-b2.sqs.us-east-2.vpce.amazonaws.com:443/1/q": {"us-east-2", ""},
		"https://queue.amazonaws.com/1/q":                              {"", ""},
		"http://127.0.0.1:9324/1/q":                                    {"", "http://127.0.0.1:9324"},
	} {
		if region, endpoint, err := locate(queueURL); err != nil || [2]string{region, endpoint} != want {
			t.Errorf("%s gave %q, %q, %v; want %q", queueURL, region, endpoint, err, want)
		}
	}
}
