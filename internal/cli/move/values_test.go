package move

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestRowsThatDifferHaveOtherDigests(t *testing.T) {
	rows := [][]any{
		{nil, nil}, {"", nil}, {nil, ""}, {[]byte{}, nil}, {int64(0), nil}, {false, nil}, {true, nil}, {int64(1), nil},
		{time.UnixMicro(1), nil}, {"a", "b"}, {"ab", ""}, {"b", "a"}, {[]byte("a"), "b"},
	}
	seen := map[digest]int{}
	var forwards, backwards hasher
	for i, row := range rows {
		var alone hasher
		alone.add(row)
		if twin, known := seen[alone.digest]; known {
			t.Errorf("%#v and %#v have one digest", rows[twin], row)
		}
		seen[alone.digest] = i
		forwards.add(row)
		backwards.add(rows[len(rows)-1-i])
	}
	if forwards.digest != backwards.digest {
		t.Error("the digest depends on the order of the rows")
	}
}

// A document's strings arrive as they are, but for what jsonb refuses.
func FuzzNormalJSON(f *testing.F) {
	for _, text := range []string{"", "a\x00b", `\u0000`, "\\\x00", "\xff", "é<>\u2028"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		normal, _, err := normalJSON(string(must(json.Marshal([]string{text}))(t)))
		check(t, err)
		var got []string
		check(t, json.Unmarshal([]byte(normal), &got))
		if want := strings.ReplaceAll(string([]rune(text)), "\x00", "\uFFFD"); got[0] != want {
			t.Errorf("got %q, want %q", got[0], want)
		}
		if again, replaced, err := normalJSON(normal); again != normal || replaced || err != nil {
			t.Errorf("%s became %s (%v, %v)", normal, again, replaced, err)
		}
	})
}
