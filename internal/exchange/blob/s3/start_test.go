package s3

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/test/testenv"
)

// dropCondition removes If-None-Match, and signs the request again without it.
func dropCondition(t *testing.T, r *http.Request, options Options) {
	for _, header := range []string{"If-None-Match", "Authorization"} {
		r.Header.Del(header)
	}
	keys := aws.Credentials{AccessKeyID: options.AccessKey, SecretAccessKey: options.SecretKey}
	err := v4.NewSigner().SignHTTP(r.Context(), keys, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", "us-east-1", time.Now())
	if err != nil {
		t.Error(err)
	}
}

func TestOpenRefusesAServerThatIgnoresCreateOnly(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ignores func(*http.Request) bool
		kind    string
	}{
		"always":            {isAny, "single"},
		"only on multipart": {isCompletion, "multipart"},
	} {
		t.Run(name, func(t *testing.T) {
			options := newBuckets(t)
			proxy := startFront(t, &options)
			for _, bucket := range []string{options.PartnerBucket, options.InternalBucket} {
				proxy.set(func(_ http.ResponseWriter, r *http.Request) bool {
					if r.Header.Get("If-None-Match") != "" && c.ignores(r) && strings.HasPrefix(r.URL.Path, "/"+bucket+"/") {
						dropCondition(t, r, options)
					}
					return false
				})
				_, err := Open(t.Context(), options)
				wantError(t, err, bucket, "ignores If-None-Match on "+c.kind)
				wantEmpty(t, bucket)
			}
		})
	}
}

func TestProbesThatCannotBeDeletedAreLeftToExpire(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	isDelete := func(r *http.Request) bool { return r.Method == http.MethodDelete && !r.URL.Query().Has("uploadId") }
	startFront(t, &options).fail(100, isDelete, http.StatusForbidden, "AccessDenied")
	s := mustOpen(t, options)
	left, err := s.client.ListObjectsV2(t.Context(), &awss3.ListObjectsV2Input{Bucket: &options.PartnerBucket})
	must(t, err)
	if len(left.Contents) != 1 {
		t.Fatalf("%d objects are left, want the probe", len(left.Contents))
	}
	for _, probe := range left.Contents {
		tags, err := s.Tags(t.Context(), blob.Key{Bucket: blob.Partner, Name: *probe.Key})
		if err != nil || tags[lifecycleTag] != "15" || !strings.HasPrefix(*probe.Key, "waybill-probe-") {
			t.Errorf("%s has the tags %v, %v", *probe.Key, tags, err)
		}
	}
}

func TestNodesThatStartTogetherAddOneRuleAndKeepTheOthers(t *testing.T) {
	t.Parallel()
	options, client := newBuckets(t), testenv.SharedMinIO(t).Client()
	_, err := client.PutBucketLifecycleConfiguration(t.Context(), &awss3.PutBucketLifecycleConfigurationInput{
		Bucket: &options.PartnerBucket,
		LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: []types.LifecycleRule{{
			ID: aws.String("logs & more"), Status: types.ExpirationStatusEnabled,
			Filter:     &types.LifecycleRuleFilter{Prefix: aws.String("logs/")},
			Expiration: &types.LifecycleExpiration{Days: aws.Int32(3)},
		}}},
	})
	must(t, err)
	reader := mustOpen(t, options)
	before, err := reader.readLifecycle(t.Context(), options.PartnerBucket)
	must(t, err)
	if len(before.rules) != 1 {
		t.Fatalf("without Lifecycle the rules became %v", before.rules)
	}

	options.Lifecycle = true
	var nodes sync.WaitGroup
	for range 3 {
		nodes.Go(func() {
			if s, err := Open(t.Context(), options); err != nil {
				t.Error(err)
			} else {
				s.Close()
			}
		})
	}
	nodes.Wait()

	if after, err := reader.readLifecycle(t.Context(), options.PartnerBucket); err != nil || !slices.Contains(after.rules, before.rules[0]) {
		t.Errorf("the rules are %v, %v; want %v among them", after.rules, err, before.rules[0])
	}
	for bucket, count := range map[string]int{options.PartnerBucket: 2, options.InternalBucket: 1} {
		out, err := client.GetBucketLifecycleConfiguration(t.Context(), &awss3.GetBucketLifecycleConfigurationInput{Bucket: &bucket})
		must(t, err)
		r := out.Rules[len(out.Rules)-1]
		if len(out.Rules) != count || *r.ID != "MessageExchangeLifecyclePolicy-15" || r.Status != types.ExpirationStatusEnabled ||
			*r.Filter.Tag.Key != "MessageExchangeLifecyclePolicy" || *r.Filter.Tag.Value != "15" ||
			*r.Expiration.Days != 15 || *r.NoncurrentVersionExpiration.NoncurrentDays != 1 {
			t.Errorf("%s has %d rules, want %d; the last is %+v", bucket, len(out.Rules), count, r)
		}
		wantEmpty(t, bucket)
	}
}

func TestRulesKeepWhatTheSDKDoesNotKnow(t *testing.T) {
	t.Parallel()
	const foreign = "<Rule><ID>x</ID><Filter><Colour>red</Colour></Filter><Status>Enabled</Status></Rule>"
	options := newBuckets(t)
	proxy := startFront(t, &options)
	s := mustOpen(t, options)
	var document atomic.Value
	document.Store("<LifecycleConfiguration>" + foreign + "</LifecycleConfiguration>")
	proxy.set(func(w http.ResponseWriter, r *http.Request) bool {
		if isPut(r) {
			body, _ := io.ReadAll(r.Body)
			document.Store(string(body))
		} else {
			io.WriteString(w, document.Load().(string))
		}
		return true
	})
	must(t, s.ensureLifecycleRule(t.Context(), options.PartnerBucket))
	if got := document.Load().(string); !strings.Contains(got, foreign+"<Rule><ID>MessageExchangeLifecyclePolicy-15<") {
		t.Errorf("the rules became %s", got)
	}
}

func TestRulesThatCannotBeReadAreNotOverwritten(t *testing.T) {
	t.Parallel()
	options := newBuckets(t)
	options.Lifecycle = true
	isLifecycle := func(r *http.Request) bool { return r.URL.Query().Has("lifecycle") }
	seen := startFront(t, &options).fail(100, isLifecycle, http.StatusForbidden, "AccessDenied")
	_, err := Open(t.Context(), options)
	wantError(t, err, "read the lifecycle rules", "AccessDenied")
	if seen.Load() != 2 {
		t.Errorf("%d lifecycle requests, want one read for each bucket", seen.Load())
	}
}

func TestRulesOfTheOldFormDoNotStopTheStart(t *testing.T) {
	t.Parallel()
	const rest = "<Status>Enabled</Status><Expiration><Days>3</Days></Expiration></Rule>"
	options := newBuckets(t)
	options.Lifecycle = true
	var documents sync.Map
	startFront(t, &options).set(func(w http.ResponseWriter, r *http.Request) bool {
		if !r.URL.Query().Has("lifecycle") {
			return false
		}
		body, _ := io.ReadAll(r.Body)
		switch bucket := strings.Trim(r.URL.Path, "/"); {
		case !isPut(r):
			document, _ := documents.LoadOrStore(bucket, "<LifecycleConfiguration><Rule><ID>a</ID><Prefix>a &amp; b/</Prefix>"+rest+
				"<Rule><ID>b</ID><Prefix/>"+rest+"</LifecycleConfiguration>")
			io.WriteString(w, document.(string))
		case strings.Contains(string(body), "</ID><Prefix"):
			w.WriteHeader(http.StatusBadRequest)
			io.WriteString(w, "<Error><Code>InvalidRequest</Code><Message>Filter element can only be used in Lifecycle V2.</Message></Error>")
		default:
			documents.Store(bucket, string(body))
		}
		return true
	})
	mustOpen(t, options)
	want := "<Rule><ID>a</ID><Filter><Prefix>a &amp; b/</Prefix></Filter>" + rest + "<Rule><ID>b</ID><Filter><Prefix/></Filter>" + rest +
		"<Rule><ID>MessageExchangeLifecyclePolicy-15<"
	if got, _ := documents.Load(options.PartnerBucket); !strings.Contains(got.(string), want) {
		t.Errorf("the rules became %s", got)
	}
}
