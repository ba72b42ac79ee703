package field

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net/url"
	"reflect"
	"strings"
	"testing"
)

func TestAFieldIsReadInAForm(t *testing.T) {
	for _, c := range []struct {
		body, path, want string
		err              error
	}{
		{"card[cvc]=123", "card.cvc", "123", nil},
		{"a=1&card.cvc=123\r\n", "card.cvc", "123", nil},
		{"card%5Bcvc%5D=1+2%26", "card.cvc", "1 2&", nil},
		{"items[0][id]=x&items[1][id]=y", "items.1.id", "y", nil},
		{"a=&b", "a", "", nil},
		{"a=null", "a", "null", nil},
		{"tags[]=x&tags[]=y&a=1", "a", "1", nil},
		{`{"a":"b=c"}`, "a", "b=c", nil},
		{"cards[cvc]=1&card=2", "card.cvc", "", ErrMissing},
		{"card[cvc]=1&card[name]=2", "card", "", ErrNotScalar},
		{"a=1&a=1", "a", "", ErrAmbiguous},
		{"card[cvc]=1&card.cvc=2", "card.cvc", "", ErrAmbiguous},
		{"card=1&card[cvc]=2", "card.cvc", "", ErrAmbiguous},
		{"a=1&a[b]=2", "a", "", ErrAmbiguous},
		{"items[][id]=x", "items.0.id", "", ErrAmbiguous},
		{"a=100%", "a", "", ErrUnparsable},
		{"a=1\nb=2", "a", "", ErrUnparsable},
		{"a", "a", "", ErrUnparsable},
		{"{a:1,b:'c=d'}", "a", "", ErrUnparsable},
		{"a=1" + strings.Repeat("&", maxPairs), "a", "", ErrUnparsable},
	} {
		text := Document([]byte(c.body), "Application/X-WWW-Form-URLencoded; charset=UTF-8")
		if got, err := paths(t, c.path)[0].Text(text); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s in %.40q = %q, %v; want %q, %v", c.path, c.body, got, err, c.want, c.err)
		}
	}
	if _, err := paths(t, "a")[0].Text(Document([]byte("a=1"), "text/plain")); !errors.Is(err, ErrUnparsable) {
		t.Errorf("plain text passes for a form: %v", err)
	}
}

func TestCutTakesOnlyTheFieldsOutOfAForm(t *testing.T) {
	for body, want := range map[string]string{
		"t=1": "", "t=1&a=%41": "a=%41", "a=+&t=1&&b": "a=+&&b", "a=1&t[x]=1&t.y=2&tt=3": "a=1&tt=3", "h%5Bt%5D=1&h[u]=2": "h[u]=2",
		"t=1&t=2": "refused", "h=1&h[t]=2": "refused", "t=1&[2]": "refused", "t=%": "refused",
		"t=1;amount=5": "refused", "a=1;t=2": "refused", "a=x;y&t=2": "a=x;y",
	} {
		got, err := Cut([]byte(body), FormType, paths(t, "t", "h.t"))
		if err != nil {
			got = []byte("refused")
		}
		if string(got) != want {
			t.Errorf("Cut(%q) = %q, %v; want %q", body, got, err, want)
		}
	}
}

// The model is net/url, with names that are spelled in one way.
func TestRandomFormsAreReadAndCutAsNetURLReadsThem(t *testing.T) {
	random, cut := rand.New(rand.NewPCG(9, 10)), 0
	names, values := []string{"a", "b", "c[t]", "c[u]", "ct"}, []string{"", "1", "&c[t]=1", "a b+", "%41", "é", "\xFF", "\n"}
	path := paths(t, "c.t")
	for range 1000 {
		var pairs []string
		for range 1 + random.IntN(4) {
			name := names[random.IntN(len(names))]
			pairs = append(pairs, []string{name, url.QueryEscape(name)}[random.IntN(2)]+"="+url.QueryEscape(values[random.IntN(len(values))]))
		}
		body := []byte(strings.Join(pairs, "&"))
		model, _ := url.ParseQuery(string(body)) // it was escaped above
		wantErr := []error{ErrMissing, nil, ErrAmbiguous}[min(len(model["c[t]"]), 2)]
		if got, err := path[0].Text(Document(body, FormType)); !errors.Is(err, wantErr) || err == nil && got != model.Get("c[t]") {
			t.Fatalf("%q gives %q, %v", body, got, err)
		}
		if wantErr == nil {
			model.Del("c[t]")
			cut++
		}
		if left, err := url.ParseQuery(string(Without(body, FormType, path))); err != nil || !reflect.DeepEqual(left, model) {
			t.Fatalf("%q leaves %v, %v", body, left, err)
		}
	}
	if cut < 100 {
		t.Errorf("only %d forms had the field", cut)
	}
}

func FuzzForm(f *testing.F) {
	for _, body := range []string{"a=1&card[cvc]=2", "card%2Ecvc=1\n", "card[][cvc]=1", "card=1&[", "a=%"} {
		f.Add("card.cvc", []byte(body))
	}
	f.Fuzz(func(t *testing.T, dotted string, body []byte) {
		path, err := Parse(dotted)
		if err != nil || !IsForm(body, FormType) {
			return
		}
		_, readErr := path.Text(Document(body, FormType))
		rest, err := Cut(body, FormType, []Path{path})
		switch {
		case errors.Is(readErr, ErrAmbiguous) != errors.Is(err, ErrAmbiguous):
			t.Fatalf("reading gives %v, and cutting %v", readErr, err)
		case err != nil:
		case errors.Is(readErr, ErrMissing) != bytes.Equal(rest, body):
			t.Fatalf("reading gives %v, and cutting leaves %q", readErr, rest)
		case IsForm(rest, FormType):
			if left, err := path.Text(Document(rest, FormType)); !errors.Is(err, ErrMissing) {
				t.Fatalf("%q still holds %q, %v", rest, left, err)
			}
		}
	})
}
