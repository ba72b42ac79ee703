package sim

import (
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// actor starts one client's request on a node. It draws from few ids, so that requests meet.
type actor func(*scheduler, *node)

// stepsPerSubject is how soon the actors turn to a new id. Races are mostly over
// once a message is stored or a GUID is DONE.
const stepsPerSubject = 70

// someNumber names the latest subject, or now and then one before it. Each era goes over the same ones.
func someNumber(s *scheduler) int {
	return 1 + max(s.turn/stepsPerSubject-pick(s, 0, 0, 0, 1, 1, 2), 0)
}

func numberedID(number int) exchange.MessageID {
	return exchange.MessageID(fmt.Sprintf("00000000-0000-4000-8000-%012d", number))
}

func someID(s *scheduler) exchange.MessageID      { return numberedID(someNumber(s)) }
func somePartner(s *scheduler) exchange.PartnerID { return pick(s, acme, acme, acme, acme, globex) }

func someGUID(s *scheduler) relay.GUID {
	if s.world.routed {
		return relay.GUID(someID(s))
	}
	return relay.GUID(fmt.Sprint("pay", someNumber(s)))
}

// on makes an actor of a request about one thing.
func on[T ~string](verb string, choose func(*scheduler) T, request func(*node, T)) actor {
	return func(s *scheduler, n *node) {
		subject := choose(s)
		s.launch(n, verb+" "+short(subject), func() { request(n, subject) })
	}
}

func command(verb string, request func(*node)) actor {
	return func(s *scheduler, n *node) { s.launch(n, verb, func() { request(n) }) }
}

func uploader(s *scheduler, n *node) {
	partner, id, kind := somePartner(s), someID(s), pick(s, clean, clean, clean, other, infected, encrypted, novel)
	s.launch(n, fmt.Sprint("upload ", short(id), " ", kind, " by ", partner), func() { n.upload(partner, id, kind) })
}

func fileCloser(s *scheduler, n *node) {
	id, kind := someID(s), pick(s, clean, clean, clean, other, infected, encrypted)
	s.launch(n, fmt.Sprint("close ", short(id), " ", kind), func() { n.closeFile(id, kind) })
}

func publisher(s *scheduler, n *node) {
	partner, id, kind := somePartner(s), numberedID(someNumber(s)+pick(s, 0, 0, 10)), pick(s, clean, clean, other)
	s.launch(n, fmt.Sprint("publish ", short(id), " ", kind, " to ", partner), func() { n.publish(partner, id, kind) })
}

// poller is one client for each partner, as they share the cursor.
func poller(s *scheduler, n *node) {
	partner := somePartner(s)
	s.launch(s.world.nodes[0], "poll by "+string(partner), func() { n.poll(partner) })
}

// reporter delivers the queued verdicts in any order, and some twice.
func reporter(s *scheduler, n *node) {
	queue := s.world.scanner
	if queue.queued() == 0 {
		return
	}
	report := queue.take(s.random.IntN(queue.queued()))
	if s.chance(15) {
		queue.enqueue(report)
	}
	s.launch(n, fmt.Sprint("report ", len(s.steps), " on ", short(report.ID), " ", report.ETag), func() { _ = n.apply(report) })
}

// sleeper hurries the clock, since nothing is reversed before resolve_after.
func sleeper(s *scheduler, _ *node) { s.wait(pick(s, 1, 2, 4, 8)) }

func learner(s *scheduler, _ *node) {
	if s.chance(30) {
		s.world.scanner.learn()
	}
}

// inquiryChanger lets the bank's inquiry fail and recover. Only while it fails does the hub reverse by itself.
func inquiryChanger(s *scheduler, _ *node) {
	s.world.bank.answerLookups(pick(s, informed, unclear, unclear, unclear, unclear, denying))
}

// worker starts one of the chores whose names begin with any of the prefixes.
func worker(prefixes ...string) actor {
	return func(s *scheduler, n *node) {
		prefix := pick(s, prefixes...)
		s.launch(n, "chore "+prefix, func() { n.startWork(prefix, func() {}) })
	}
}

var (
	downloader   = on("download", someID, func(n *node, id exchange.MessageID) { n.download(id) })
	rescanner    = on("rescan", someID, (*node).rescan)
	releaser     = on("release", someID, (*node).release)
	prover       = on("checksum", someID, func(n *node, id exchange.MessageID) { n.sendChecksum(id, clean) })
	acknowledger = on("acknowledge", someID, func(n *node, id exchange.MessageID) { n.acknowledge(acme, id) })
	payer        = on("pay", someGUID, func(n *node, guid relay.GUID) { n.pay(guid) })
	laterPayer   = on("pay later", someGUID, func(n *node, guid relay.GUID) { n.payLater(guid) })
	settler      = on("settle", someGUID, (*node).settleByHand)
	reverser     = on("reverse", someGUID, func(n *node, guid relay.GUID) { _ = n.reverse(guid) })
	reprocessor  = command("reprocess", (*node).reprocess)
	resolver     = command("resolve", (*node).resolve)

	scanWorker   = worker("scan", "watch pending")
	eventWorker  = worker("watch events", "deliver to "+sinkName)
	routeWorker  = worker("watch events", "deliver to transfers", "send", "send", "publish replies")
	ledgerWorker = worker("recover", "resolve", "send", "reprocess")
	laterWorker  = worker("recover", "resolve", "follow", "reverse", "reverse", "expire", "send")
	keeper       = worker("housekeeping", "housekeeping", "purge")
)

// rarely keeps an actor that ends the fun from doing so early in every run.
func rarely(a actor) actor {
	return func(s *scheduler, n *node) {
		if s.chance(20) {
			a(s, n)
		}
	}
}

var (
	canceller = rarely(on("cancel", someGUID, (*node).cancel))
	eraser    = rarely(on("erase", someID, func(n *node, id exchange.MessageID) { n.erase(exchange.Inbound, id); n.erase(exchange.Outbound, id) }))
	pauser    = rarely(command("pause and resume", func(n *node) { n.pause(); n.resume() }))
	// longPauser leaves time to settle a transaction whose reversal has begun.
	longPauser = rarely(command("pause for long", func(n *node) { n.pause(); time.Sleep(2 * (timeout + maxProcessing)); n.resume() }))
)

// cast is the actors of one run. One that is listed twice acts twice as often.
type cast struct {
	name   string
	routed bool
	// later lets the bank decide later and take reversals, and FAILED transactions expire.
	later  bool
	actors []actor
}

var casts = []cast{
	{"inbound", false, false, []actor{
		uploader, uploader, uploader, downloader, downloader, reporter, reporter, scanWorker, scanWorker,
		rescanner, releaser, learner, eventWorker, keeper,
	}},
	{"outbound", false, false, []actor{publisher, publisher, publisher, poller, poller, acknowledger, eventWorker, keeper}},
	{"relay", false, false, []actor{
		payer, payer, payer, payer, laterPayer, ledgerWorker, ledgerWorker, ledgerWorker,
		settler, reprocessor, resolver, canceller, pauser, rarely(keeper),
	}},
	{"route", true, false, []actor{
		uploader, uploader, reporter, scanWorker, rescanner, releaser, learner, poller, keeper,
		routeWorker, routeWorker, routeWorker, routeWorker, routeWorker, routeWorker, ledgerWorker, ledgerWorker, settler, canceller,
	}},
	{"files", true, false, []actor{
		fileCloser, fileCloser, fileCloser, rarely(uploader), prover, rarely(releaser), eraser, downloader, reporter, reporter, scanWorker,
		publisher, poller, keeper, routeWorker, routeWorker, routeWorker, ledgerWorker,
	}},
	{"reversal", false, true, []actor{
		payer, payer, payer, laterPayer, laterWorker, laterWorker, laterWorker, laterWorker, laterWorker, eventWorker,
		inquiryChanger, settler, reverser, reverser, reverser, resolver, rarely(reprocessor), canceller, longPauser, sleeper,
	}},
}
