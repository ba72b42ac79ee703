package wire

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"
)

func TestParseCursor(t *testing.T) {
	for text, want := range map[string]Cursor{"": 0, " \t": 0, "0": 0, "007": 7, " 42\r\n": 42, "9223372036854775807": math.MaxInt64} {
		if got, err := ParseCursor(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"-1", "+1", "1.0", "1e3", "0x10", "1_000", "1 2", "null", "٣", "9223372036854775808"} {
		if got, err := ParseCursor(text); !errors.Is(err, ErrBadCursor) {
			t.Errorf("%q: got %v, %v; want ErrBadCursor", text, got, err)
		}
	}
}

func TestCursorTextReadsBack(t *testing.T) {
	for _, want := range []Cursor{0, 1, 1<<53 + 1, math.MaxInt64} {
		if got, err := ParseCursor(want.String()); got != want || err != nil {
			t.Errorf("%d: got %v, %v", want, got, err)
		}
	}
}

func TestOnlyAnEventAboutAMessageHasItsMembersEmpty(t *testing.T) {
	const start = `","idempotenceId":"","time":"0001-01-01T00:00:00Z",`
	for e, want := range map[Event]string{
		{Type: EventMessageExpired, Partner: "<&>"}: `message.expired` + start + `"messageId":"","bpId":"<&>","messageType":"","contentType":""}`,
		{Type: EventTransactionDone, GUID: "<&>", Target: "t", Caller: "c", Code: CodeOK, Outcome: OutcomeApproved}: `transaction.done` + start +
			`"guid":"<&>","target":"t","caller":"c","code":"0000","outcome":"approved"}`,
	} {
		// The feed leaves HTML as it is, and webhooks escape it.
		for escape, text := range map[bool]string{false: "<&>", true: `\u003c\u0026\u003e`} {
			var got strings.Builder
			encoder := json.NewEncoder(&got)
			encoder.SetEscapeHTML(escape)
			want := `{"cursor":"0","type":"` + strings.Replace(want, "<&>", text, 1) + "\n"
			if err := encoder.Encode(e); got.String() != want || err != nil {
				t.Errorf("got %s, %v; want %s", &got, err, want)
			}
		}
	}
}

func TestJSONFormIsStable(t *testing.T) {
	bare := Event{
		Cursor: 1<<53 + 1, Type: EventMessageReceived, IdempotenceID: "i", Time: time.Date(2030, 1, 2, 3, 4, 5, 6000, time.UTC),
		MessageID: "m", Partner: "b", MessageType: "t", ContentType: "c",
	}
	full := bare
	full.ScanStatus, full.Topic, full.Group = "s", "tn", "g"
	full.PartnerTopic, full.Reference, full.TraceParent = "pt", "pr", "tp"
	const always = `{"cursor":"9007199254740993","type":"message.received","idempotenceId":"i",` +
		`"time":"2030-01-02T03:04:05.000006Z","messageId":"m","bpId":"b","messageType":"t","contentType":"c"`
	for e, want := range map[Event]string{
		bare: always + `}`,
		full: always + `,"scanStatus":"s","topicName":"tn","groupId":"g","partnerTopic":"pt","partnerExternalReference":"pr","traceparent":"tp"}`,
	} {
		if got, err := json.Marshal(e); string(got) != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		var back Event
		if err := json.Unmarshal([]byte(want), &back); back != e || err != nil {
			t.Errorf("got %+v, %v; want %+v", back, err, e)
		}
	}
	if err := json.Unmarshal([]byte(`{"cursor":"soon"}`), new(Event)); !errors.Is(err, ErrBadCursor) {
		t.Errorf("a bad cursor: got %v", err)
	}
}
