package mailbox

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/lib/xmlcheck"
	"github.com/waybill/waybill/internal/store/identity"
)

// wrapped unpacks any body to a file, unless it has an error to give.
type wrapped struct {
	file           *Unpacked
	verify, unpack error
}

func (w wrapped) Verify(*spool.Body) error { return w.verify }

func (w wrapped) Unpack(*spool.Body, string, string, int64) (*Unpacked, error) {
	return w.file, w.unpack
}

func file(mediaType, content string) *Unpacked {
	return &Unpacked{Reader: strings.NewReader(content), Type: mediaType}
}

func (h *hub) wantNothingStored(n int) {
	h.t.Helper()
	if _, err := h.acme.Receipt(h.t.Context(), id(n)); !errors.Is(err, exchange.ErrNotFound) {
		h.t.Errorf("the receipt of a refused upload: %v", err)
	}
}

func TestAnUploadIsStoredOnceAndCollected(t *testing.T) {
	h, ctx, large := newHub(t), t.Context(), strings.Repeat("x", maxBody)
	if first := must(h.acme.Send(ctx, text(1, large))); first.Earlier != nil {
		t.Error("the first upload is a repeat")
	}
	if again := must(h.acme.Send(ctx, text(1, large))); again.Earlier == nil {
		t.Error("the second upload is no repeat")
	}
	if _, err := h.acme.Send(ctx, text(1, "other")); !is[*exchange.ConflictError](err) {
		t.Errorf("other content: got %v", err)
	}
	if err := h.erp.Collect(ctx, id(1), nil, func(Download) error { return io.ErrClosedPipe }); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a download that broke off: got %v", err)
	}
	if must(h.acme.Receipt(ctx, id(1))).Collected {
		t.Error("it counts as collected before it was delivered")
	}
	var got string
	if err := h.erp.Collect(ctx, id(1), nil, h.into(&got)); err != nil || got != large {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	if receipt := must(h.acme.Receipt(ctx, id(1))); !receipt.Collected || receipt.Size != maxBody {
		t.Errorf("got %+v", receipt)
	}
}

// Each step mends what the step before was refused for. Only the last may read the body.
func TestTheOrderOfRefusalsBeforeTheBodyIsRead(t *testing.T) {
	h := newHub(t)
	errLabel, errRange, errRead := errors.New("label"), errors.New("range"), errors.New("read")
	principal, upload := h.user(), text(1, "")
	upload.Body, upload.Size, upload.LabelFlaw, upload.BodyFlaw = iotest.ErrReader(errRead), maxBody+1, errLabel, errRange
	upload.Message.ContentType, upload.Message.Type = "image/png", ""
	h.barred, h.uploads = identity.ChangeMessages, quota.New("uploads", 1, 0)
	for _, step := range []struct {
		want string
		mend func()
	}{
		{errStopped.Error(), func() { h.barred = 0 }},
		{"larger than the limit of 2097152 bytes", func() { upload.Size = maxBody }},
		{"lacks the role @b2bmessagein_#write", func() { principal = h.partner("other", inWrite) }},
		{"image/png is not accepted", func() { upload.Message.ContentType = "text/plain" }},
		{"not for the partner", func() { principal = h.partner("acme", inWrite) }},
		{errLabel.Error(), func() { upload.LabelFlaw = nil }},
		{"message-type", func() { upload.Message.Type = "Order" }},
		{errRange.Error(), func() { upload.BodyFlaw = nil }},
		{"too many uploads of yours", func() { h.uploads, h.spooled = quota.New("uploads", 1, 1), quota.New("large uploads", 0, maxBody) }},
		{"too many large uploads", func() { h.spooled = quota.New("large uploads", maxBody, maxBody) }},
		{"did not arrive whole: read", func() {}},
	} {
		if _, err := h.Partner(principal, "acme").Send(t.Context(), upload); err == nil || !strings.Contains(err.Error(), step.want) {
			t.Fatalf("got %v, want %q", err, step.want)
		}
		step.mend()
	}
	h.wantNothingStored(1)
}

func TestWhatIsRefusedOnceTheBodyIsRead(t *testing.T) {
	h, errDoor := newHub(t), errors.New("the door's own")
	full := strings.Repeat("x", maxBody)
	because := func(code wire.ProblemCode) func(error) bool {
		return func(err error) bool { return codeOf(err) == code }
	}
	fromDoor := func(err error) bool { return errors.Is(err, errDoor) }
	for name, c := range map[string]struct {
		body, mediaType string
		xml             bool
		wrapping        Wrapping
		want            func(error) bool
	}{
		"too large":                     {full + "x", "text/plain", false, nil, because(wire.ProblemTooLarge)},
		"too large when unpacked":       {"zip", "text/plain", false, wrapped{file: file("text/plain", full+"x")}, because(wire.ProblemTooLarge)},
		"above the share together":      {full, "text/plain", false, wrapped{file: file("text/plain", full)}, because(wire.ProblemTooLarge)},
		"a form's file of a wrong type": {"form", TypeForm, false, wrapped{file: file("image/png", "png")}, because(wire.ProblemNotAcceptable)},
		"a form that is not unpacked":   {"form", TypeForm, false, wrapped{}, because(wire.ProblemNotAcceptable)},
		"a form without a wrapping":     {"form", TypeForm, false, nil, because(wire.ProblemNotAcceptable)},
		"no XML":                        {"<a>", "", true, nil, is[*xmlcheck.SyntaxError]},
		"no XML when unpacked":          {"<a/>", "", true, wrapped{file: file(TypeXML, "<a>")}, is[*xmlcheck.SyntaxError]},
		"a wrong digest":                {"a", "text/plain", false, wrapped{verify: errDoor}, fromDoor},
		"a broken wrapping":             {"a", "text/plain", false, wrapped{unpack: errDoor}, fromDoor},
	} {
		upload := text(1, c.body)
		upload.Size, upload.Message.ContentType, upload.XML, upload.Wrapping = -1, c.mediaType, c.xml, c.wrapping
		if _, err := h.acme.Send(t.Context(), upload); !c.want(err) || !isMistake(err) {
			t.Errorf("%s: got %v", name, err)
		}
		h.wantNothingStored(1)
	}
}

func TestAMessageIsStoredUnderItsTrueType(t *testing.T) {
	h := newHub(t)
	form, document := text(1, "form"), text(2, "<?xml version='1.0' encoding='latin1'?><a>\xfc</a>")
	form.Message.ContentType, form.Wrapping = TypeForm, wrapped{file: file("text/plain", "file")}
	document.XML, document.Message.TypeParameters = true, "charset=utf-8"
	for want, upload := range map[string]Upload{"text/plain": form, TypeXML: document} {
		if stored := must(h.acme.Send(t.Context(), upload)); stored.Message.FullType() != want {
			t.Errorf("got %s, want %s", stored.Message.FullType(), want)
		}
	}
}

func TestABodyThatWasStoredAsItCameCanBeSentAgain(t *testing.T) {
	h := newHub(t)
	must(h.acme.Send(t.Context(), text(1, "packed")))
	send := func(body string, wrapping wrapped) (Stored, error) {
		upload := text(1, body)
		upload.Wrapping = wrapping
		return h.acme.Send(t.Context(), upload)
	}
	errBroken := errors.New("broken")
	for name, wrapping := range map[string]wrapped{"other content": {file: file("text/plain", "unpacked")}, "not to be unpacked": {unpack: errBroken}} {
		if stored, err := send("packed", wrapping); err != nil || stored.Earlier == nil {
			t.Errorf("%s: got %+v, %v", name, stored, err)
		}
	}
	if _, err := send("another", wrapped{unpack: errBroken}); !errors.Is(err, errBroken) {
		t.Errorf("another body: got %v", err)
	}
	if _, err := send("packed", wrapped{verify: errBroken}); !errors.Is(err, errBroken) {
		t.Errorf("a wrong digest: got %v", err)
	}
	h.spooled = quota.New("large uploads", 0, maxBody)
	if _, err := send("packed", wrapped{file: file("text/plain", strings.Repeat("x", maxBody))}); exceeded(err) != "total" {
		t.Errorf("on a busy node: got %v", err)
	}
}

func TestAnIDThatNoDoorHasParsedIsRefused(t *testing.T) {
	h := newHub(t)
	for _, unparsed := range []exchange.MessageID{"", "not-a-uuid", "../" + id(1), "1-1-1-1-1", "0000000A-0000-4000-8000-000000000001"} {
		upload := text(1, "hello")
		upload.Message.ID = unparsed
		_, sent := h.acme.Send(t.Context(), upload)
		for _, err := range []error{sent, h.erp.Collect(t.Context(), unparsed, nil, h.into(new(string)))} {
			if !is[*exchange.InvalidError](err) {
				t.Errorf("%q: got %v", unparsed, err)
			}
		}
	}
}
