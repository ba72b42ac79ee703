package exchange

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestOnlyTheAcceptedBytesAreReadWhole(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	styles := []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}
	for range 300 {
		accepted := make([]byte, 1+random.IntN(2000))
		source.Read(accepted) //nolint:errcheck // it never fails
		read := func(stored io.Reader) ([]byte, error) {
			claim := &Claim{Digest: sha256.Sum256(accepted), Size: int64(len(accepted))}
			payload, err := verify(io.NopCloser(styles[random.IntN(len(styles))](stored)), claim.Size, claim)
			if err != nil {
				t.Fatal(err)
			}
			return io.ReadAll(payload)
		}
		if got, err := read(bytes.NewReader(accepted)); err != nil || !bytes.Equal(got, accepted) {
			t.Fatalf("%d intact bytes: got %d, %v", len(accepted), len(got), err)
		}

		at, flipped := random.IntN(len(accepted)), bytes.Clone(accepted)
		flipped[at] ^= 1 << random.IntN(8)
		for _, stored := range [][]byte{flipped, accepted[:at]} {
			if got, err := read(bytes.NewReader(stored)); !errors.Is(err, ErrAltered) || len(got) >= len(accepted) {
				t.Fatalf("%d bytes, damaged at %d: got %d, %v", len(accepted), at, len(got), err)
			}
		}
		// A store that fails is a passing fault, and no finding about the object.
		if _, err := read(io.MultiReader(bytes.NewReader(accepted[:at]), iotest.ErrReader(io.ErrClosedPipe))); !errors.Is(err, io.ErrClosedPipe) {
			t.Fatalf("a read that fails at %d: got %v", at, err)
		}
	}
}

type vouchedFor struct {
	io.ReadCloser
	digest [sha256.Size]byte
}

func (v vouchedFor) SHA256() [sha256.Size]byte { return v.digest }

func TestAStoreThatVouchesForOtherBytesIsRefusedBeforeTheFirst(t *testing.T) {
	open := func(stored string) (*verifier, error) {
		body := vouchedFor{io.NopCloser(bytes.NewReader([]byte(stored))), sha256.Sum256([]byte(stored))}
		return verify(body, int64(len(stored)), &Claim{Digest: sha256.Sum256([]byte("pay 10")), Size: 6})
	}
	for _, other := range []string{"pay 99", "pay 100", ""} {
		if _, err := open(other); !errors.Is(err, ErrAltered) {
			t.Errorf("%q is opened with %v", other, err)
		}
	}
	payload, err := open("pay 10")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(payload); string(got) != "pay 10" || err != nil || !payload.verified {
		t.Errorf("read %q, %v; verified: %v", got, err, payload.verified)
	}
}

// counted is an object that counts the bytes which are read from it.
type counted struct {
	io.ReadSeeker
	read int
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.ReadSeeker.Read(p)
	c.read += n
	return n, err
}

func (*counted) Close() error { return nil }

func payloadOf(t *testing.T, accepted, stored []byte) (*Payload, *counted) {
	t.Helper()
	object, size := &counted{ReadSeeker: bytes.NewReader(stored)}, int64(len(accepted))
	checked, err := verify(object, size, &Claim{Digest: sha256.Sum256(accepted), Size: size})
	if err != nil {
		t.Fatal(err)
	}
	return &Payload{ReadCloser: checked, Size: size}, object
}

func TestNoMovesBringOutTheLastByteOfADamagedPayload(t *testing.T) {
	source := rand.NewChaCha8([32]byte{2})
	random := rand.New(source)
	for round := range 600 {
		accepted := make([]byte, 1+random.IntN(60))
		source.Read(accepted) //nolint:errcheck // it never fails
		stored, damaged := bytes.Clone(accepted), round%2 == 1
		if damaged {
			stored[random.IntN(len(stored))] ^= 1
		}
		payload, _ := payloadOf(t, accepted, stored)
		for range 12 {
			from, length := random.IntN(len(stored)+2), 1+random.IntN(30)
			err := payload.MoveTo(int64(from))
			if random.IntN(4) == 0 {
				err = errors.Join(err, payload.HashSkipped())
			}
			got, readErr := io.ReadAll(io.LimitReader(payload, int64(length)))
			err = errors.Join(err, readErr)
			if damaged && from < len(stored) && from+length >= len(stored) {
				if !errors.Is(err, ErrAltered) || from+len(got) == len(stored) {
					t.Fatalf("round %d: %d damaged bytes from %d of %d, %v", round, len(got), from, len(stored), err)
				}
				break
			}
			if want := stored[min(from, len(stored)):min(from+length, len(stored))]; err != nil || !bytes.Equal(got, want) {
				t.Fatalf("round %d: from %d, got %x, %v; want %x", round, from, got, err, want)
			}
		}
	}
}

func TestAMoveCostsOnlyWhatTheDigestNeeds(t *testing.T) {
	const size = 400_000
	content := make([]byte, size)
	for name, c := range map[string]struct {
		from, length int64
		hashFirst    bool
		cost         int
	}{
		"a part before the end": {from: 300_000, length: size - 300_001, cost: size - 300_001},
		"the last byte":         {from: size - 1, length: 1, cost: size},
		"the rest":              {from: 200_000, length: 200_000, hashFirst: true, cost: size},
	} {
		payload, object := payloadOf(t, content, content)
		err := payload.MoveTo(c.from)
		if c.hashFirst {
			err = errors.Join(err, payload.HashSkipped())
		}
		_, readErr := io.CopyN(io.Discard, payload, c.length)
		if err := errors.Join(err, readErr); err != nil || object.read != c.cost {
			t.Errorf("%s: read %d bytes of the object, want %d: %v", name, object.read, c.cost, err)
		}
	}
}
