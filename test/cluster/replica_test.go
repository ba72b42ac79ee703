package cluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

func TestTwoNodesWithALaggingReplica(t *testing.T) {
	t.Parallel()
	s, primary := newSite(t), testenv.StartPostgres(t, testenv.NoFsync)
	s.DatabaseURL = primary.NewDatabase(t)
	replica := primary.Replica(t, 2*time.Second)
	replicaURL := replica.SameDatabase(s.DatabaseURL)
	s.Configure(`database: {replica_url: %q}`, replicaURL)
	nodes := s.startTwoAtOnce()
	// Until the tables have reached the replica, the primary answers in its place.
	for _, n := range nodes {
		testenv.Eventually(t, "the node reads from the replica", func() bool {
			fresh := n.publish(t, "probe")
			return !strings.Contains(n.list(t, "probe", ""), fresh)
		})
	}

	t.Run("a poller never skips", func(t *testing.T) { pollerNeverSkips(t, nodes, s.DatabaseURL) })
	t.Run("a long wait wakes for the other node", func(t *testing.T) { waitsWake(t, nodes) })

	// From here on the replica stays behind, however slowly the test runs.
	sql(t, replicaURL, `SELECT pg_wal_replay_pause()`)
	first, second := nodes[0].publish(t, "acme"), nodes[0].publish(t, "acme")
	t.Run("a list is read from the replica", func(t *testing.T) {
		testenv.Eventually(t, "a list lacks what the replica lacks", func() bool { return nodes[1].list(t, "acme", "") == "" })
	})
	t.Run("a cursor and a download that it lacks are read from the primary", func(t *testing.T) {
		partner := nodes[1].partner(t, "acme")
		equal(t, "the list", nodes[1].list(t, "acme", first), second)
		equal(t, "the next message", partner.Get(partnerV4+first+"/next").Want(200).Header.Get("message-id"), second)
		equal(t, "the payload", partner.Get(partnerV4+second).Want(200).Body, order)
	})
	t.Run("a message is served the instant it is announced", func(t *testing.T) {
		id := nodes[0].upload(t)
		nodes[1].wantAnnounced(t, id, notScanned)
		nodes[1].wantServed(t, id, order)
		nodes[1].partner(t, "acme").Upload(id, otherOrder).Want(409)
	})
	t.Run("a dead replica is done without", func(t *testing.T) {
		replica.Kill()
		equal(t, "the list", nodes[1].list(t, "acme", ""), first+" "+second)
	})
}
