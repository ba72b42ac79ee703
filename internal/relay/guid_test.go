package relay

import (
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/relay/field"
)

func TestParseGUID(t *testing.T) {
	longest := strings.Repeat("g", wire.MaxGUID)
	for text, want := range map[string]GUID{
		"Ab-1": "Ab-1", " Ab-1\r\n": "Ab-1", `"Ab-1"`: "Ab-1", `"a\"b\\c"`: `a"b\c`, `a\"b`: `a\"b`, `"`: `"`, "...": "...",
		longest: GUID(longest), `"` + longest + `"`: GUID(longest),
		"": "", `""`: "", longest + "g": "", "a b": "", `" a"`: "", "a\x00": "", "a\x7f": "", "ä": "", ".": "", `".."`: "", `"\"a\""`: "",
	} {
		got, err := ParseGUID(text)
		if _, refused := errors.AsType[*InvalidError](err); got != want || refused != (want == "") {
			t.Errorf("ParseGUID(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func randomText(random *rand.Rand, alphabet string, most int) string {
	text := make([]byte, random.IntN(most+1))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

// Operators copy GUIDs from lists into commands, which parse them again.
func TestAnAcceptedGUIDIsReadAsItselfBareAndQuoted(t *testing.T) {
	random, escape := rand.New(rand.NewPCG(1, 2)), strings.NewReplacer(`"`, `\"`, `\`, `\\`)
	for range 5000 {
		guid, err := ParseGUID(randomText(random, `a."\ /`, 7))
		if err != nil {
			continue
		}
		for _, text := range []string{string(guid), `"` + escape.Replace(string(guid)) + `"`} {
			if got, err := ParseGUID(text); got != guid {
				t.Fatalf("%s is read as %q, %v; want %q", text, got, err, guid)
			}
		}
	}
}

// Ledgers hold fingerprints, so another value would answer every resend with E904.
func TestTheFingerprintIsPinned(t *testing.T) {
	policy := Policy{Name: "bank"}
	sum := policy.fingerprint("mobile", &Request{Method: "POST", Path: "/transfers?x=1", Header: Header{"X": {"y"}}, Body: []byte(`{"amount":100}`)})
	if got := hex.EncodeToString(sum[:]); got != "6d4d8e6dbec5c0b97bac84cb69cf7735ab27acd1a70c544df0395dfe44f28295" {
		t.Errorf("got %s", got)
	}
}

func TestTheFingerprintWithIgnoredFieldsIsPinned(t *testing.T) {
	sentAt, err := field.Parse("sentAt")
	if err != nil {
		t.Fatal(err)
	}
	policy := Policy{Name: "bank", IgnoreFields: []field.Path{sentAt}}
	for body, want := range map[string]string{
		`{"amount":100,"sentAt":1}`:                     "14897531d53641b37c79bf4fbdeb9260c01237cdf057d52239d327bf4dec509b",
		`<t><amount>100</amount><sentAt>1</sentAt></t>`: "541e71da55ff88e45f3d2d2258f5d976b974b6f5d311cdc3a484fd22ff7c906c",
	} {
		sum := policy.fingerprint("mobile", &Request{Method: "POST", Path: "/transfers", Body: []byte(body)})
		if got := hex.EncodeToString(sum[:]); got != want {
			t.Errorf("%s: got %s", body, got)
		}
	}
}

func TestDifferentRequestsHaveDifferentFingerprints(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(3, 4)), map[Fingerprint][5]string{}
	for range 20_000 {
		var parts [5]string
		for i := range parts {
			parts[i] = randomText(random, "a\x00\x01", 2) // short, so that parts often run together alike
		}
		policy := Policy{Name: TargetName(parts[0])}
		sum := policy.fingerprint(Caller(parts[1]), &Request{Method: parts[2], Path: parts[3], Body: []byte(parts[4])})
		if other, known := seen[sum]; known && other != parts {
			t.Fatalf("%q and %q share a fingerprint", parts, other)
		}
		seen[sum] = parts
	}
}

func TestAStoredHeaderKeepsEveryByte(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		header := Header{}
		for range 1 + random.IntN(5) {
			name := "X" + randomText(random, "ab", 1)
			header[name] = append(header[name], randomText(random, "a: \t,\xfc", 5))
		}
		if got := DecodeHeader(header.Encode()); !reflect.DeepEqual(got, header) {
			t.Fatalf("%q came back as %q", header, got)
		}
	}
}
