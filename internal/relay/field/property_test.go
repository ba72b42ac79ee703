package field

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// node is a text, or has children. Names are few, so that they often repeat.
type node struct {
	name, text string
	children   []node
}

func randomNode(random *rand.Rand, depth int) node {
	n := node{name: string(rune('a' + random.IntN(3)))}
	for range random.IntN(4) * min(depth, 1) {
		n.children = append(n.children, randomNode(random, depth-1))
	}
	pieces := []string{"1", `"`, `\`, "}", "]", "{", `,"a":`, "<a>", "</a>", "]]>", "&", "é", "x y"}
	for range random.IntN(4) {
		n.text += pieces[random.IntN(len(pieces))]
	}
	return n
}

func (n node) asJSON(gap string) string {
	if n.children == nil {
		quoted, _ := json.Marshal(n.text) // every string has a JSON form
		return string(quoted)
	}
	var members []string
	for _, child := range n.children {
		members = append(members, fmt.Sprintf("%[1]s%[2]q%[1]s:%[1]s%[3]s%[1]s", gap, child.name, child.asJSON(gap)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (n node) asXML(gap string) string {
	var content strings.Builder
	if n.children == nil {
		_ = xml.EscapeText(&content, []byte(n.text)) // a builder takes everything
	}
	for _, child := range n.children {
		content.WriteString(child.asXML(gap))
	}
	return fmt.Sprintf("<%[2]s%[1]s>%[1]s%[3]s%[1]s</%[2]s>", gap, n.name, &content)
}

// read is the model of Path.Text.
func (n node) read(steps []string) (string, error) {
	if len(steps) == 0 && n.children == nil {
		return n.text, nil
	}
	if len(steps) == 0 {
		return "", ErrNotScalar
	}
	var found *node
	for _, child := range n.children {
		if child.name == steps[0] {
			if found != nil {
				return "", ErrAmbiguous
			}
			found = &child
		}
	}
	if found == nil {
		return "", ErrMissing
	}
	return found.read(steps[1:])
}

func TestAFieldIsReadAsItWasWrittenInRandomDocuments(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(7, 8)), map[error]int{}
	for range 500 {
		root := node{name: "r", children: []node{randomNode(random, 2), randomNode(random, 2)}}
		gap := []string{"", " ", "\r\n\t"}[random.IntN(3)]
		path := paths(t, []string{"a", "b", "a.a", "b.c", "a.b.a"}[random.IntN(5)])[0]
		want, wantErr := root.read(strings.Split(path.String(), "."))
		seen[wantErr]++
		for _, body := range []string{root.asJSON(gap), root.asXML(gap)} {
			if got, err := path.Text([]byte(body)); got != want || !errors.Is(err, wantErr) {
				t.Fatalf("%s in %q = %q, %v; want %q, %v", path, body, got, err, want, wantErr)
			}
			if cut := body[:random.IntN(len(body))]; !errors.Is(errorOf(path.Text([]byte(cut))), ErrUnparsable) {
				t.Fatalf("%q passes for a whole document", cut)
			}
		}
	}
	if min(seen[nil], seen[ErrMissing], seen[ErrAmbiguous]) < 10 {
		t.Errorf("the documents are too much alike: %v", seen)
	}
}

func errorOf(_ string, err error) error { return err }
