package wire

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/uuid"
)

func TestParseMessageID(t *testing.T) {
	for text, want := range map[string]MessageID{
		"1-1-1-1-1": "00000001-0001-0001-0001-000000000001",
		" 123E4567-E89B-12D3-A456-426614174000\r\n": "123e4567-e89b-12d3-a456-426614174000",
	} {
		if got, err := ParseMessageID(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "1-1-1-1", "1-1-1-1-", "1-1-1-1-1-1", "1--1-1-1", "g-1-1-1-1", "+1-1-1-1-1", "1-1-1-1-1/..", "1-1-1-1-\x00", "1-1-1-1-１",
		"123456789-1-1-1-1", "1-12345-1-1-1", "123e4567e89b12d3a456426614174000", "{123e4567-e89b-12d3-a456-426614174000}",
	} {
		if got, err := ParseMessageID(text); !errors.Is(err, ErrBadMessageID) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestEverySpellingOfAnIDIsOneID(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var spelt, want []string
		for _, width := range []int{8, 4, 4, 4, 12} {
			value := random.Uint64N(1 << (4 * (1 + random.IntN(width))))
			want = append(want, fmt.Sprintf("%0*x", width, value))
			spelt = append(spelt, fmt.Sprintf([]string{"%0*x", "%0*X"}[random.IntN(2)], random.IntN(width+1), value))
		}
		if got, err := ParseMessageID(strings.Join(spelt, "-")); string(got) != strings.Join(want, "-") {
			t.Fatalf("%v: got %q, %v", spelt, got, err)
		}
	}
}

// An id becomes a file name and an object key, so whatever passes must be canonical.
func FuzzParseMessageID(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		text := []byte("123e4567-e89b-12d3-a456-426614174000")
		text[random.IntN(len(text))] = "-/. \x00\xffgGF0"[random.IntN(10)]
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseMessageID(text)
		if err != nil {
			return
		}
		if parsed, err := uuid.Parse(string(id)); err != nil || parsed.String() != string(id) {
			t.Errorf("%q gave %q, which is not canonical", text, id)
		}
	})
}
