package mailbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/route"
)

const payments = "from,to,amount\nA,B,100\nA,C,250\n"

func at(name string) Path { return Path{Type: "Order", Name: name} }

func portalFile(name, body string) Upload {
	return Upload{Message: exchange.Message{Type: "Order", FileName: name, Door: exchange.DoorPortal}, Body: strings.NewReader(body), Size: int64(len(body))}
}

// put writes a file and closes it.
func put(t *testing.T, p Partner, name, body string) (Entry, error) {
	draft, err := p.Begin(t.Context(), at(name))
	if err != nil {
		return Entry{}, err
	}
	defer draft.Abort()
	if _, err := draft.WriteAt([]byte(body), 0); err != nil {
		return Entry{}, err
	}
	return draft.Finish(t.Context())
}

func sumOf(name, body string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(body)), name)
}

// routeOrders gives the hub a route for acme's orders, and lets it take any media type.
func (h *hub) routeOrders(trustClose bool) *hub {
	table := route.NewTable(route.From([]config.Route{{Name: "orders", MessageType: "Order", Partners: []string{"acme"}, TrustClose: trustClose}}))
	h.parts.Routes, h.parts.Exchange.Routes, h.parts.Config.MediaTypes = table, table, nil
	return h
}

// announced returns the ids in the hub's events.
func (h *hub) announced() (ids []exchange.MessageID) {
	for _, e := range must(h.parts.Store.EventsAfter(h.t.Context(), 0, 1000)) {
		ids = append(ids, e.MessageID)
	}
	return ids
}

// wantCounted requires that exactly these files are announced and served, and that the others wait.
func (h *hub) wantCounted(counted []Entry, waiting ...Entry) {
	h.t.Helper()
	var want []exchange.MessageID
	for _, entry := range slices.Concat(counted, waiting) {
		waits := !slices.Contains(counted, entry)
		err := h.erp.Collect(h.t.Context(), entry.ID, nil, h.into(new(string)))
		receipt := must(h.acme.Receipt(h.t.Context(), entry.ID))
		if is[*exchange.BlockedError](err) != waits || receipt.Waiting != waits || (receipt.ScanStatus == "") != waits {
			h.t.Errorf("%s of %d bytes must wait: %t, but got %v and %+v", entry.Name, entry.Size, waits, err, receipt)
		}
		if !waits {
			want = append(want, entry.ID)
		}
	}
	if got := h.announced(); !slices.Equal(got, want) {
		h.t.Errorf("announced %v, want %v", got, want)
	}
}

func (h *hub) objects() (count int) {
	_ = filepath.WalkDir(filepath.Join(h.config.Data, "payloads"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && len(entry.Name()) >= len(id(1)) {
			count++
		}
		return err
	})
	return count
}

func TestARoutedFileCountsOnlyOnceItIsProvedWhole(t *testing.T) {
	const order = `<order><pay to="B">100</pay></order>`
	h := newHub(t).routeOrders(false)
	halfXML, xml := must(put(t, h.acme, "a.xml", order[:30])), must(put(t, h.acme, "a.xml", order))
	half, whole, empty := must(put(t, h.acme, "b.csv", payments[:23])), must(put(t, h.acme, "b.csv", payments)), must(put(t, h.acme, "c.csv", ""))
	h.wantCounted([]Entry{xml}, halfXML, half, whole, empty)

	must(put(t, h.acme, "b.csv.sha256", sumOf("b.csv", payments[:23]))) // the later file has taken over the name
	must(put(t, h.acme, "c.csv.sha256", sumOf("b.csv", payments)))
	h.wantCounted([]Entry{xml}, half, whole, empty)

	if checksum := must(put(t, h.acme, "b.csv.SHA256", sumOf("b.csv", payments))); checksum.ID != "" {
		t.Errorf("the checksum is the message %s", checksum.ID)
	}
	h.wantCounted([]Entry{xml, whole}, halfXML, half, empty)
}

func TestAChecksumMayComeFirst(t *testing.T) {
	h := newHub(t).routeOrders(false)
	must(put(t, h.acme, "a.csv.sha256.part", sumOf("a.csv", payments)))
	must(h.acme.Rename(t.Context(), at("a.csv.sha256.part"), at("a.csv.sha256")))
	half := must(put(t, h.acme, "a.csv", payments[:23]))
	h.wantCounted([]Entry{must(put(t, h.acme, "a.csv", payments))}, half)
}

func TestAFileAndItsChecksumThatComeAtOnceFindEachOther(t *testing.T) {
	h := newHub(t).routeOrders(false)
	for n := range 30 {
		name, both := fmt.Sprint(n, ".csv"), sync.WaitGroup{}
		var entry Entry
		both.Go(func() { entry = must(put(t, h.acme, name, payments)) })
		both.Go(func() { must(put(t, h.acme, name+".sha256", sumOf(name, payments))) })
		both.Wait()
		if got := h.announced(); len(got) != n+1 || got[n] != entry.ID {
			t.Fatalf("after %s: %v", name, got)
		}
	}
}

func TestARepeatTakesItsNameBack(t *testing.T) {
	h := newHub(t).routeOrders(false)
	whole, half := must(put(t, h.acme, "a.csv", payments)), must(put(t, h.acme, "a.csv", payments[:23]))
	if again := must(put(t, h.acme, "a.csv", payments)); !again.Repeated || again.ID != whole.ID {
		t.Errorf("got %+v", again)
	}
	must(put(t, h.acme, "a.csv.sha256", sumOf("a.csv", payments)))
	h.wantCounted([]Entry{whole}, half)
}

func TestWhatNeedsNoProof(t *testing.T) {
	t.Run("a route that trusts the close", func(t *testing.T) {
		h := newHub(t).routeOrders(true)
		h.wantCounted([]Entry{must(put(t, h.acme, "a.csv", payments[:23]))})
	})
	t.Run("the portal, also for a file that waits", func(t *testing.T) {
		h := newHub(t).routeOrders(false)
		entry := must(put(t, h.acme, "a.csv", payments))
		if stored := must(h.acme.SendFile(t.Context(), portalFile("a.csv", payments))); stored.Message.ID != entry.ID || stored.Earlier == nil {
			t.Errorf("got %+v", stored)
		}
		h.wantCounted([]Entry{entry})
		if _, err := h.acme.SendFile(t.Context(), portalFile("a.csv.sha256", sumOf("a.csv", payments))); !errors.Is(err, errNeedsNoChecksum) {
			t.Errorf("a checksum: got %v", err)
		}
	})
	t.Run("no route, and then none takes it", func(t *testing.T) {
		h := newHub(t)
		entry := must(put(t, h.acme, "a.txt", payments[:23]))
		h.wantCounted([]Entry{entry})
		if m := must(h.parts.Exchange.Store.MessageGet(t.Context(), exchange.Key{Direction: exchange.Inbound, ID: entry.ID})).Message; route.Undecided(m) {
			t.Error("a route that another node has could still take it")
		}
	})
}

func TestARemovedRouteEndsNoWait(t *testing.T) {
	h := newHub(t).routeOrders(false)
	half := must(put(t, h.acme, "a.csv", payments[:23]))
	h.parts.Routes = route.Routes{}
	must(put(t, h.acme, "a.csv", payments[:23]))
	h.wantCounted(nil, half)
}

func TestTheSameFileIsTheSameMessage(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	first := must(put(t, h.acme, "März.txt", payments))
	// This is a stored format.
	if first.ID != "1849cc52-0741-8708-a124-7a90fe53ed42" || first.Repeated || !must(h.acme.Receipt(ctx, first.ID)).RepeatedAt.IsZero() {
		t.Errorf("got %+v", first)
	}
	again := must(put(t, h.acme, "out\\M\xe4rz.txt", payments))
	if receipt := must(h.acme.Receipt(ctx, first.ID)); again.ID != first.ID || !again.Repeated || receipt.RepeatedAt.IsZero() || receipt.FileName != "März.txt" {
		t.Errorf("got %+v and %+v", again, receipt)
	}
	invoice := portalFile("März.txt", payments)
	invoice.Message.Type = "Invoice"
	must(h.acme.SendFile(ctx, invoice))
	must(put(t, h.acme, "märz.txt", payments))
	must(put(t, h.acme, "März.txt", payments+"\n"))
	must(put(t, h.Partner(h.partner("other", inWrite), "other"), "März.txt", payments))
	if got := h.announced(); len(got) != 5 {
		t.Errorf("got %v", got)
	}
}

func TestADraftIsNoMessageUntilItIsRenamed(t *testing.T) {
	h, ctx := newHub(t).routeOrders(false), t.Context()
	h.spooled = quota.New("large uploads", 16*mib, 16*mib) // its share bounds the drafts
	large := "<a>" + strings.Repeat("x", spool.MemoryLimit) + "</a>"
	for _, name := range []string{"a.xml.part", "a.xml.1f3e.partial", "a.xml.FILEPART", "a.tmp", ".a.xml"} {
		if entry := must(put(t, h.acme, name, large)); entry.ID != "" || must(h.acme.Stat(ctx, at(name))).Size != int64(len(large)) {
			t.Errorf("%s: got %+v", name, entry)
		}
	}
	must(put(t, h.acme, "a.tmp", large[:100]))
	must(h.acme.Rename(ctx, at(".a.xml"), at(".b.xml")))
	if err := h.acme.Discard(ctx, at("a.xml.FILEPART")); err != nil || len(must(h.acme.Staged(ctx, "Order"))) != 4 || h.objects() != 4 {
		t.Errorf("got %v, and %d objects", err, h.objects())
	}
	h.wantCounted(nil)

	half, whole := must(h.acme.Rename(ctx, at("a.tmp"), at("a.xml"))), must(h.acme.Rename(ctx, at(".b.xml"), at("a.xml")))
	h.wantCounted([]Entry{whole}, half)
	if _, err := h.acme.Rename(ctx, at(".b.xml"), at("b.xml")); !errors.Is(err, exchange.ErrNotFound) {
		t.Errorf("a second rename: got %v", err)
	}
	for _, err := range []error{second(h.acme.Rename(ctx, at("a.xml"), at("b.xml"))), h.acme.Discard(ctx, at("a.xml"))} {
		if !errors.Is(err, errTaken) {
			t.Errorf("taking a message back: got %v", err)
		}
	}
}

func TestAnEarlierDraftDoesNotStandInForOneThatFailed(t *testing.T) {
	h := newHub(t)
	must(put(t, h.acme, "a.part", "yesterday"))
	must(h.acme.Begin(t.Context(), at("a.part"))).Abort()
	if _, err := h.acme.Rename(t.Context(), at("a.part"), at("a.txt")); !errors.Is(err, exchange.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

// stopsAfterUnstaging is a store whose node goes no further once a staged file's row is deleted.
type stopsAfterUnstaging struct{ exchange.Store }

func (s stopsAfterUnstaging) StagedDelete(ctx context.Context, file exchange.Staged) error {
	return errors.Join(s.Store.StagedDelete(ctx, file), errStopped)
}

func TestADraftDoesNotOutliveTheErasureOfItsMessage(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	h.parts.Exchange.Store = stopsAfterUnstaging{h.parts.Exchange.Store}
	must(put(t, h.acme, "a.part", payments))
	entry := must(h.acme.Rename(ctx, at("a.part"), at("a.txt")))
	must(h.parts.Exchange.Erase(ctx, inboundKey(entry), audit.Intent{}))
	if h.objects() > 0 {
		t.Error("its bytes are still there")
	}
}

func TestWhatIsAtAPathGoesInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, ctx := newHub(t).routeOrders(false), t.Context()
		for name, body := range map[string]string{"a.csv": payments, "a.csv.sha256": sumOf("a.csv", payments), "b.csv.sha256": sumOf("b.csv", payments), "c.part": payments} {
			must(put(t, h.acme, name, body))
		}
		for _, step := range []struct {
			after time.Duration
			want  string
		}{{0, "a.csv a.csv.sha256 b.csv.sha256 c.part"}, {shownFor + time.Second, "b.csv.sha256 c.part"}, {stagedLife, ""}} {
			time.Sleep(step.after)
			found := slices.DeleteFunc([]string{"a.csv", "a.csv.sha256", "b.csv.sha256", "c.part"}, func(name string) bool {
				return errors.Is(second(h.acme.Stat(ctx, at(name))), exchange.ErrNotFound)
			})
			if strings.Join(found, " ") != step.want {
				t.Errorf("after %s more: %v", step.after, found)
			}
		}
		var log strings.Builder
		h.parts.Exchange.Log = slog.New(slog.NewTextHandler(&log, nil))
		h.work("expire staged files")
		if strings.Count(log.String(), "never renamed") != 1 || !strings.Contains(log.String(), "c.part") {
			t.Errorf("the log has %q", log.String())
		}
		if h.objects() != 1 || len(must(h.parts.Exchange.Store.StagedExpired(ctx, 10))) > 0 {
			t.Errorf("%d objects are left", h.objects())
		}
	})
}

func (h *hub) work(name string) {
	for _, c := range h.parts.Exchange.Chores() {
		if c.Name == name {
			if err := c.Do(h.t.Context()); err != nil {
				h.t.Fatal(err)
			}
		}
	}
}

func TestABrokenDraftIsNeverStored(t *testing.T) {
	piece := make([]byte, 1000)
	for name, c := range map[string]struct {
		write func(*Draft) error
		// early is true if the write itself must fail.
		early bool
	}{
		"a hole":                   {func(d *Draft) error { return second(d.WriteAt(piece, 1001)) }, false},
		"far beyond the limit":     {func(d *Draft) error { return second(d.WriteAt(piece, 1<<50)) }, true},
		"just beyond the limit":    {func(d *Draft) error { return second(d.WriteAt(make([]byte, maxBody-999), 1000)) }, true},
		"shorter than it was said": {func(d *Draft) error { return d.Truncate(1001) }, false},
		"cut after it was written": {func(d *Draft) error { return d.Truncate(0) }, false},
		"said to be too large":     {func(d *Draft) error { return d.Truncate(maxBody + 1) }, true},
		"dropped":                  {func(d *Draft) error { d.Abort(); return nil }, false},
	} {
		h := newHub(t)
		draft := must(h.acme.Begin(t.Context(), at("a.txt")))
		must(draft.WriteAt(piece, 0))
		if err := c.write(draft); (codeOf(err) == wire.ProblemTooLarge) != c.early || c.early && h.uploads.Used()+h.spooled.Used() > 0 {
			t.Errorf("%s: the write got %v", name, err)
		}
		if _, err := draft.Finish(t.Context()); err == nil || h.objects() > 0 || len(must(h.acme.Uploads(t.Context(), 0, 1))) > 0 {
			t.Errorf("%s: the close got %v", name, err)
		}
	}
}

func TestAFileIsRefusedAsSoonAsThatIsKnown(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	key := h.record(auth.Partner, account.Limits{Types: []string{"Order", "Invoice"}, MaxBody: 100, Rate: account.Rate{Count: 1, Per: time.Hour}})
	if types, others, err := h.acme.SendTypes(ctx); !slices.Equal(types, []string{"Invoice", "Order"}) || others || err != nil {
		t.Errorf("got %v, %t, %v", types, others, err)
	}
	for want, err := range map[wire.ProblemCode]error{
		wire.ProblemForbidden:     second(h.acme.Begin(ctx, Path{"Secret", "a.txt"})),
		wire.ProblemNotAcceptable: second(h.acme.Begin(ctx, at("a.exe"))),
		wire.ProblemTooLarge:      second(put(t, h.acme, "a.txt", strings.Repeat("x", 101))),
	} {
		if codeOf(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	open := must(h.acme.Begin(ctx, at("b.txt")))
	must(put(t, h.acme, "a.txt", payments))
	for _, err := range []error{second(h.acme.Begin(ctx, at("c.txt"))), second(h.acme.Begin(ctx, at("c.part"))), second(open.Finish(ctx))} {
		if !is[*account.RateError](err) {
			t.Errorf("beyond the rate: got %v", err)
		}
	}
	open = must(h.acme.Begin(ctx, at("a.txt.sha256")))
	must(h.parts.Accounts.Disable(ctx, key, audit.Intent{}))
	if _, err := open.Finish(ctx); !is[*account.DeniedError](err) {
		t.Errorf("once it is disabled: got %v", err)
	}
}

func TestDraftsShareTheSpoolAndAreBoundedWhenStaged(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	large := strings.Repeat("x", maxBody)
	open := must(h.acme.Begin(ctx, at("a.txt")))
	must(open.WriteAt([]byte(large), 0))
	if _, err := put(t, h.acme, "b.txt", large); exceeded(err) != "share" {
		t.Errorf("beside another: got %v", err)
	}
	open.Abort()
	must(put(t, h.acme, "a.part", large))
	must(put(t, h.acme, "b.part", large))
	if _, err := h.acme.Begin(ctx, at("c.part")); !errors.Is(err, errNoRoomToStage) {
		t.Errorf("a third: got %v", err)
	}
	must(put(t, h.acme, "b.part", large))
	must(put(t, h.acme, "c.txt", large))
}

func TestAPartnerWithoutLimitsIsOfferedTheTypesThatItUses(t *testing.T) {
	h := newHub(t).routeOrders(false)
	invoice := portalFile("a.txt", "in")
	invoice.Message.Type = "Invoice"
	must(h.acme.SendFile(t.Context(), invoice))
	if types, others, err := h.acme.SendTypes(t.Context()); !slices.Equal(types, []string{"Invoice", "Order"}) || !others || err != nil {
		t.Errorf("got %v, %t, %v", types, others, err)
	}
}
