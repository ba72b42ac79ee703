// Package load plays partners, applications and an operator against a hub, and
// records all that they see.
package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/waybill/waybill/test/torture/check"
)

// RoutedType is the message type that the hub must route to the target "bank".
const RoutedType = "Transfer"

// Partners are the ids of the partners who are there from the start.
var Partners = []string{"acme", "globex"}

// Options say where the hub is, and how hard to press it.
type Options struct {
	// Nodes are "HOST:PORT".
	Nodes []string
	// Token returns what "waybill token" prints for these flags.
	Token func(flags ...string) string
	Seed  uint64
	// Pace scales how often stories begin and how many run at once. At 1 they
	// make about 20,000 requests a minute.
	Pace float64
	// MaxLarge is the size of the largest message, above 1 MiB.
	MaxLarge int
	// Card adds what the first release lacks: calls to the target "card", reversals and word of the end.
	Card bool
	// Files, if set, adds partners and programs that know only files.
	Files *Files
}

// Load is the clients. Stories are finite, such as one upload with its retries;
// followers read lists and events for as long as they are let.
type Load struct {
	Options
	appToken, operatorToken string

	transport *http.Transport
	numbers   atomic.Int64
	hooked    chan check.Event

	// Each context ends before the next.
	beginning, following, life          context.Context
	stopBeginning, stopFollowing, abort context.CancelFunc
	stories, followers                  sync.WaitGroup

	mu         sync.Mutex
	ops        []check.Op
	finished   []request // writes that a client may repeat much later
	complaints []string
	// partnerTokens has a token for each of Partners, and for each that was added since.
	partnerTokens map[string]string
	// newcomer is the partner who is being added to the route, if any.
	newcomer string

	sftp    sftpPartners
	watched []*watchedFolder
}

// New returns clients that have not started. Their webhook works already.
func New(options Options) *Load {
	l := &Load{
		Options: options, hooked: make(chan check.Event, 64),
		transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true},
		appToken:  options.Token("--app", appName), operatorToken: options.Token("--operator", "on-call"), partnerTokens: map[string]string{},
	}
	for _, partner := range Partners {
		l.partnerTokens[partner] = options.Token("--partner", partner)
	}
	if l.Files != nil {
		for _, partner := range filePartners {
			l.partnerTokens[partner] = options.Token("--partner", partner)
		}
	}
	l.life, l.abort = context.WithCancel(context.Background())
	l.following, l.stopFollowing = context.WithCancel(l.life)
	l.beginning, l.stopBeginning = context.WithCancel(l.following)
	return l
}

// story is a kind of client.
type story struct {
	perSecond float64
	atOnce    int
	play      func(dice)
}

// Start sets the clients going.
func (l *Load) Start() {
	stories := []story{
		{5, 24, l.uploadStory},
		{2, 64, l.routedStory},
		{2, 12, l.publishStory},
		{40, 256, l.relayStory},
		{8, 128, l.asyncStory},
		{30, 24, l.revisitStory},
		{1, 4, l.operatorStory},
		{12, 64, l.newcomerStory},
	}
	if l.Card {
		stories = append(stories, story{12, 256, l.cardStory})
	}
	if l.Files != nil {
		stories = append(stories, story{6, 48, l.sftpStory}, story{1.5, 12, l.statementStory}, story{2, 24, l.watchedStory})
		for i, partner := range filePartners {
			l.followers.Go(func() { l.followFiles(partner, newDice(l.Seed, 1<<16+uint64(i))) })
		}
		l.followers.Go(l.followCollected)
	}
	for i, s := range stories {
		l.stories.Go(func() { l.begin(s, newDice(l.Seed, uint64(i)+1)) })
	}
	for _, partner := range Partners {
		l.followers.Go(func() { l.followList(partner) })
		l.followers.Go(func() { l.watchList(partner) })
		l.followers.Go(func() { l.followNext(partner) })
	}
	l.followers.Go(func() { l.followFeed(l.verify) })
	l.followers.Go(func() { l.followFeed(func(check.Event) {}) }) // stays at the head
	l.followers.Go(l.followWebhook)
}

// begin starts stories by the clock, so that one which waits holds up no other.
func (l *Load) begin(s story, d dice) {
	slots := make(chan struct{}, max(2, int(float64(s.atOnce)*l.Pace)))
	tick := time.NewTicker(time.Duration(float64(time.Second) / (s.perSecond * l.Pace)))
	defer tick.Stop()
	for {
		select {
		case <-l.beginning.Done():
			return
		case <-tick.C:
		}
		select {
		case slots <- struct{}{}:
			own := newDice(d.Uint64(), d.Uint64())
			l.stories.Go(func() {
				s.play(own)
				<-slots
			})
		default:
		}
	}
}

// Close breaks off whatever still runs.
func (l *Load) Close() {
	l.abort()
	l.stories.Wait()
	l.followers.Wait()
	l.transport.CloseIdleConnections()
}

// Ops returns the history so far.
func (l *Load) Ops() []check.Op {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.ops)
}

// Complaints returns what went wrong that the history cannot hold.
func (l *Load) Complaints() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.complaints)
}

func (l *Load) record(op check.Op) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ops = append(l.ops, op)
}

func (l *Load) complain(format string, args ...any) {
	const maxComplaints = 20
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.complaints) < maxComplaints {
		l.complaints = append(l.complaints, fmt.Sprintf(format, args...))
	}
}

// dice make one story's choices.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) percent(n int) bool { return d.IntN(100) < n }

func (d dice) id() string {
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", d.Uint32(), d.IntN(1<<16), d.IntN(1<<12), d.IntN(1<<12), d.Int64N(1<<48))
}

func (d dice) partner() string { return Partners[d.IntN(len(Partners))] }

func otherThan(partner string) string {
	return Partners[(slices.Index(Partners, partner)+1)%len(Partners)]
}

// together runs functions at the same time.
func together(functions ...func()) {
	var all sync.WaitGroup
	for _, f := range functions {
		all.Go(f)
	}
	all.Wait()
}
