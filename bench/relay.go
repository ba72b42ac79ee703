package main

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/waybill/waybill/bench/peer"
	"github.com/waybill/waybill/test/testenv"
)

const (
	connections   = 64
	relayBodySize = 500

	newGUIDs      = "New GUIDs"
	replays       = "Replays"
	coldReplays   = "Replays after a restart"
	oneConnection = "One connection"

	proxy = "Proxy, no ledger"
)

var (
	relayBody   = []byte(`{"memo":"` + strings.Repeat("x", relayBodySize-len(`{"memo":""}`)) + `"}`)
	relayAnswer = []byte(bankAnswer)
)

func waybillOn(db database) string   { return "Waybill, " + string(db) }
func encryptedOn(db database) string { return waybillOn(db) + ", encrypted" }
func indexedOn(db database) string   { return waybillOn(db) + ", indexed" }
func withKeyOn(db database) string   { return waybillOn(db) + ", API key" }
func releasedOn(db database) string  { return "Last release, " + string(db) }
func textbookOn(db database) string  { return "Textbook, " + string(db) }
func dbosOn(db database) string      { return "DBOS, " + string(db) }

var databases = []database{sqlite, postgres}

func (b *bench) relayTrials(testenv.TB) []trial {
	var trials []trial
	add := func(work, contender string, clients int, start func(testenv.TB) *server) {
		trials = append(trials, trial{name{work, contender}, func(t testenv.TB) sample { return b.sendNew(t, start(t), clients) }})
	}
	peerOn := func(kind peer.Kind, db database) func(testenv.TB) *server {
		return func(t testenv.TB) *server { return b.startPeer(t, kind, b.newSite(t, db)) }
	}
	released := *b
	released.binary = b.released
	add(newGUIDs, proxy, connections, peerOn(peer.Proxy, sqlite))
	for _, db := range databases {
		add(newGUIDs, waybillOn(db), connections, b.freshWaybill(db))
		add(newGUIDs, releasedOn(db), connections, released.freshWaybill(db))
		add(newGUIDs, encryptedOn(db), connections, b.encryptingWaybill(db))
		trials = append(trials, trial{name{newGUIDs, indexedOn(db)}, func(t testenv.TB) sample { return b.sendIndexed(t, db) }})
		add(newGUIDs, textbookOn(db), connections, peerOn(peer.Textbook, db))
		add(newGUIDs, dbosOn(db), connections, peerOn(peer.DBOS, db))
	}
	for _, db := range databases {
		trials = append(trials,
			trial{name{replays, waybillOn(db)}, func(t testenv.TB) sample { return b.replay(t, b.freshWaybill(db)(t)) }},
			trial{name{replays, withKeyOn(db)}, func(t testenv.TB) sample {
				s := b.freshWaybill(db)(t)
				return b.withAPIKey(t, s).replay(t, s)
			}},
			trial{name{coldReplays, waybillOn(db)}, func(t testenv.TB) sample { return b.replayCold(t, b.newSite(t, db)) }})
	}
	for _, db := range databases {
		add(oneConnection, waybillOn(db), 1, b.freshWaybill(db))
		add(oneConnection, textbookOn(db), 1, peerOn(peer.Textbook, db))
	}
	return trials
}

func (b *bench) freshWaybill(db database) func(testenv.TB) *server {
	return func(t testenv.TB) *server { return b.startWaybill(t, b.newSite(t, db)) }
}

func (b *bench) transfer(c *connection, guid string) error {
	headers := b.app + "Content-Type: application/json\r\nIdempotency-Key: " + guid + "\r\n"
	return c.do(http.MethodPost, "/relay/bank/transfers", headers, relayBody, http.StatusOK, relayAnswer)
}

func (b *bench) sendNew(t testenv.TB, s *server, clients int) sample {
	measured, answered := b.measure(t, s, clients, func(c *connection) error { return b.transfer(c, randomID()) })
	check(t, b.bank.audit(answered))
	return measured
}

// sendEach sends every GUID once.
func (b *bench) sendEach(t testenv.TB, s *server, guids []string) sample {
	var started, claimed atomic.Int64
	measured, _ := s.time(t, s.connect(t, connections),
		func(c *connection) error { return b.transfer(c, guids[started.Add(1)-1]) },
		func() bool { return claimed.Add(1) <= int64(len(guids)-connections) })
	return measured
}

func (b *bench) someGUIDs() []string {
	guids := make([]string, max(b.replayed, connections))
	for i := range guids {
		guids[i] = randomID()
	}
	return guids
}

func (b *bench) replay(t testenv.TB, s *server) sample {
	guids := b.someGUIDs()
	b.sendEach(t, s, guids)
	measured, _ := b.measure(t, s, connections, func(c *connection) error { return b.transfer(c, guids[rand.N(len(guids))]) })
	check(t, b.bank.audit(len(guids)))
	return measured
}

// replayCold finds nothing in the node's memory, so each replay reads the ledger.
func (b *bench) replayCold(t testenv.TB, at *site) sample {
	first, guids := within(t), b.someGUIDs()
	b.sendEach(first, b.startWaybill(first, at), guids)
	first.cleanUp()
	rand.Shuffle(len(guids), func(i, j int) { guids[i], guids[j] = guids[j], guids[i] })
	measured := b.sendEach(t, b.startWaybill(t, at), guids)
	check(t, b.bank.audit(len(guids)))
	return measured
}
