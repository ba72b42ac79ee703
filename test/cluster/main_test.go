// Package cluster_test checks the built binary as a cluster, and in place of MES.
package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	partnerV3 = "/api/partner/v3/messages/"
	partnerV4 = "/api/partner/v4/messages/"
	internal  = "/api/internal/v3/messages/"
	feed      = "/api/internal/v3/events"

	order = "<order>1</order>"
	// otherOrder is as long as order.
	otherOrder = "<order>2</order>"

	pending    = "SCAN_PENDING"
	failed     = "SCAN_FAILED"
	notScanned = "NOT_SCANNED"
	clean      = "NO_THREATS_FOUND"
	infected   = "THREATS_FOUND"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for leases and back-offs, so more run at once than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from: %.1000s", word, text)
		}
	}
}

// together calls do n times at once. do must not end the test.
func together(n int, do func(i int)) {
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { do(i) })
	}
	calls.Wait()
}

// site takes its tokens from an issuer in the test, which spares a process for each.
type site struct {
	*hubtest.Site
	t                 *testing.T
	issuer            *authtest.Issuer
	inbound, outbound bucket
}

func newSite(t *testing.T) *site {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	issuer := authtest.NewUnstartedIssuer(t, "http://"+server.Listener.Addr().String(), jwt.SigningMethodEdDSA)
	server.Config.Handler = issuer
	server.Start()
	t.Cleanup(server.Close)

	s := &site{Site: hubtest.NewSite(t, hubtest.Cluster), t: t, issuer: issuer}
	client := testenv.SharedMinIO(t).Client()
	s.inbound, s.outbound = bucket{client, s.PartnerBucket}, bucket{client, s.InternalBucket}
	s.Env = append(s.Env, "WAYBILL_AUTH_ISSUERS_0_ISSUER="+issuer.URL, "WAYBILL_AUTH_ISSUERS_0_CONTEXTS=SYS,B2B")
	return s
}

// start runs a node with a data folder of its own, as on another machine.
func (s *site) start() node {
	s.t.Helper()
	return node{s.Start("--data", s.t.TempDir()), s.issuer}
}

func (s *site) startTwoAtOnce() (nodes [2]node) {
	s.t.Helper()
	if together(len(nodes), func(i int) { nodes[i] = s.start() }); s.t.Failed() {
		s.t.FailNow()
	}
	return nodes
}

// sql runs statements on a database of the test.
func sql(t *testing.T, databaseURL, statements string, args ...any) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	must(t, err)
	defer conn.Close(context.Background())
	_, err = conn.Exec(t.Context(), statements, args...)
	must(t, err)
}

type node struct {
	*hubtest.Node
	issuer *authtest.Issuer
}

func (n node) as(t *testing.T, claims authtest.Claims) *hubtest.Client {
	return n.With(n.issuer.Mint(claims)).In(t)
}

func (n node) partner(t *testing.T, id string) *hubtest.Client {
	roles := map[string][]string{id: {"waybill_@b2bmessagein_#write", "waybill_@b2bmessageout_#read"}}
	client := n.as(t, authtest.Claims{"sub": id, "ctx": "B2B", "bproles": roles})
	client.BpID = id
	return client
}

func (n node) app(t *testing.T) *hubtest.Client {
	return n.as(t, authtest.Claims{"sub": "erp", "userroles": []string{"waybill", "waybill_@relay"}})
}

func (n node) admin(t *testing.T) *hubtest.Client {
	return n.as(t, authtest.Claims{"sub": hubtest.Operator, "userroles": []string{"waybill_@admin"}})
}

// upload stores order under a new id, as the partner acme.
func (n node) upload(t *testing.T, headers ...string) string {
	t.Helper()
	id := hubtest.NewID()
	n.partner(t, "acme").Upload(id, order, headers...).Want(201)
	return id
}

// publish stores order for a partner under a new id.
func (n node) publish(t *testing.T, partner string, headers ...string) string {
	t.Helper()
	id := hubtest.NewID()
	n.app(t).Publish(partner, id, order, headers...).Want(201)
	return id
}

// list returns the ids that a partner's poll gives, with spaces between them.
func (n node) list(t *testing.T, partner, after string) string {
	t.Helper()
	return strings.Join(listed(n.partner(t, partner).Get(partnerV4+"?lastMessageId="+after)), " ")
}

func listed(answer hubtest.Answer) (ids []string) {
	for _, m := range hubtest.JSON[struct{ Messages []struct{ MessageID string } }](answer.Want(200)).Messages {
		ids = append(ids, m.MessageID)
	}
	return ids
}

// status returns the scan status of one of acme's uploads.
func (n node) status(t *testing.T, id string) string {
	t.Helper()
	return hubtest.JSON[struct{ ScanStatus string }](n.partner(t, "acme").Get(partnerV4 + id + "/status").Want(200)).ScanStatus
}

type event struct{ Cursor, Type, MessageID, BpID, ScanStatus string }

// events returns a message's events in the feed's order.
func (n node) events(t *testing.T, id string) []event {
	t.Helper()
	all := hubtest.JSON[struct{ Events []event }](n.app(t).Get(feed + "?size=1000").Want(200)).Events
	return slices.DeleteFunc(all, func(e event) bool { return e.MessageID != id })
}

// wantAnnounced checks all of a message's events: scan statuses, or else types.
func (n node) wantAnnounced(t *testing.T, id string, want ...string) {
	t.Helper()
	var got []string
	for _, e := range n.events(t, id) {
		if got = append(got, e.Type); e.ScanStatus != "" {
			got[len(got)-1] = e.ScanStatus
		}
	}
	equal(t, "the events of "+id, fmt.Sprint(got), fmt.Sprint(want))
}

// wantServed checks that an application gets exactly this inbound message.
func (n node) wantServed(t *testing.T, id, body string) {
	t.Helper()
	equal(t, "the payload of "+id, n.app(t).Get(internal+id).Want(200).Body, body)
}

type sink struct {
	Waiting, Parked int
	Fault           string
}

// sink returns the state of the hub's only sink.
func (n node) sink(t *testing.T) sink {
	t.Helper()
	return hubtest.JSON[struct{ Sinks []sink }](n.admin(t).Get("/api/admin/v1/outbox").Want(200)).Sinks[0]
}

// wantUnavailable checks that an answer tells its client to try again.
func wantUnavailable(t *testing.T, answer hubtest.Answer) {
	t.Helper()
	problem := hubtest.JSON[struct {
		Detail    string
		Retryable bool
	}](answer.Want(503))
	if !problem.Retryable || problem.Detail == "" {
		t.Errorf("no advice in %s", answer)
	}
}
