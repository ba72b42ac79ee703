package cluster_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/waybill/waybill/internal/store/postgres/mestest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const day = 24 * time.Hour

func TestHousekeepingOnTwoNodes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	mes := mestest.Create(t, s.DatabaseURL, "", mestest.Newest)
	database, err := url.Parse(s.DatabaseURL)
	must(t, err)
	// The database and the nodes are a day apart on their wall clocks.
	sql(t, s.DatabaseURL, fmt.Sprintf(`ALTER DATABASE %q SET timezone = 'Etc/GMT+10'`, database.Path[1:]))
	s.Env = append(s.Env, "TZ=Etc/GMT-14")
	_, err = s.inbound.client.PutBucketLifecycleConfiguration(t.Context(), &s3.PutBucketLifecycleConfigurationInput{
		Bucket: &s.PartnerBucket, LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: []types.LifecycleRule{{
			ID: aws.String("logs"), Status: types.ExpirationStatusEnabled,
			Filter: &types.LifecycleRuleFilter{Prefix: aws.String("logs/")}, Expiration: &types.LifecycleExpiration{Days: aws.Int32(3)},
		}}},
	})
	must(t, err)

	earlier := s.start()
	published := func(age time.Duration) string {
		id := earlier.publish(t, "acme")
		sql(t, s.DatabaseURL, `UPDATE b2bhub_db_table SET "datePublished" = "datePublished" - $2::interval WHERE "messageId" = $1`, id, age)
		return id
	}
	young, expired, nearly, old := published(15*time.Hour), published(15*day), published(14*day-time.Hour), published(13*day)
	barely := published(14*day + time.Hour)
	began := time.Now().Truncate(time.Second)
	if row, _ := mes.Latest(earlier.upload(t)); row.Created.Before(began) || row.Created.After(time.Now()) {
		t.Errorf("an upload at %s was stored as %s", began.UTC(), row.Created)
	}
	earlier.Kill()

	received := func(age time.Duration, withObject bool) string {
		id := hubtest.NewID()
		mes.Receive(mestest.Inbound{ID: id, Partner: "acme", Size: int64(len(order)), Type: "Order", Status: infected, Created: time.Now().Add(-age)})
		if withObject {
			s.inbound.put(t, id, order, "")
		}
		return id
	}
	lateObject, kept, gone := received(30*day, true), received(15*day, false), received(17*day, false)
	nodes := s.startTwoAtOnce()
	testenv.Eventually(t, "housekeeping has run", func() bool { _, found := mes.Latest(gone); return !found })

	t.Run("only what is past its retention goes, and is announced once", func(t *testing.T) {
		remaining := strings.Join([]string{young, nearly, old}, " ")
		testenv.Eventually(t, "the expired rows are gone", func() bool { return nodes[0].list(t, "acme", "") == remaining })
		for _, id := range []string{expired, barely} {
			nodes[1].wantAnnounced(t, id, "message.sent", "message.expired")
		}
	})
	t.Run("a threat's row outlives its object", func(t *testing.T) {
		nodes[0].app(t).Get(internal + lateObject).Want(403)
		nodes[0].app(t).Get(internal + kept).Want(403)
	})
	t.Run("an expired message is a cursor and no download", func(t *testing.T) {
		partner := nodes[1].partner(t, "acme")
		equal(t, "the list", nodes[1].list(t, "acme", expired), nearly+" "+old)
		equal(t, "the next message", partner.Get(partnerV4+expired+"/next").Want(200).Header.Get("message-id"), nearly)
		equal(t, "its object is still there", s.outbound.etag(t, "acme/"+expired) != "", true)
		partner.Get(partnerV3 + expired).Want(404)
	})
	t.Run("a cursor that was never seen starts at the oldest", func(t *testing.T) {
		equal(t, "the list", nodes[1].list(t, "acme", hubtest.NewID()), nodes[1].list(t, "acme", ""))
	})
	t.Run("next passes over a row whose object is gone", func(t *testing.T) {
		s.outbound.expire(t, "acme/"+nearly)
		equal(t, "the next message", nodes[0].partner(t, "acme").Get(partnerV4+young+"/next").Want(200).Header.Get("message-id"), old)
	})
	t.Run("both buckets have the rule beside other rules", func(t *testing.T) {
		for b, want := range map[bucket]string{s.inbound: "[logs MessageExchangeLifecyclePolicy-15]", s.outbound: "[MessageExchangeLifecyclePolicy-15]"} {
			out, err := b.client.GetBucketLifecycleConfiguration(t.Context(), &s3.GetBucketLifecycleConfigurationInput{Bucket: &b.name})
			must(t, err)
			var rules []string
			for _, rule := range out.Rules {
				rules = append(rules, *rule.ID)
			}
			equal(t, "the rules", fmt.Sprint(rules), want)
		}
	})
}
