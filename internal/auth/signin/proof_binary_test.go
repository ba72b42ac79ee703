package signin

import (
	"bytes"
	"testing"

	"github.com/waybill/waybill/internal/auth/account"
)

func TestOnlyATokenOrAKeyIsKeptAndOfAKeyOnlyItsDigest(t *testing.T) {
	key, _ := account.NewAPIKey()
	for _, proof := range []Proof{Key(key), Token("a.b.c")} {
		var read Proof
		data, err := proof.MarshalBinary()
		if err != nil || read.UnmarshalBinary(data) != nil || read != proof || bytes.Contains(data, []byte(account.KeyPrefix)) {
			t.Errorf("%+v is kept as %q, and read as %+v: %v", proof, data, read, err)
		}
	}
	for _, proof := range []Proof{{}, Key("no key"), Key(key).Named("acme"), SSHKey([]byte("public"))} {
		if data, err := proof.MarshalBinary(); err == nil {
			t.Errorf("%+v is kept as %q", proof, data)
		}
	}
}

func FuzzAProofThatIsReadIsWrittenAlike(f *testing.F) {
	for _, seed := range []string{"", "t", "ta.b.c", "kshort", "k0123456789abcdef0123456789abcdef"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var proof Proof
		if proof.UnmarshalBinary(data) != nil {
			return
		}
		if again, err := proof.MarshalBinary(); err != nil || !bytes.Equal(again, data) {
			t.Errorf("%q is written as %q: %v", data, again, err)
		}
	})
}
