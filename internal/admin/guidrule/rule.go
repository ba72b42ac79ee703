package guidrule

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/template"
	"github.com/waybill/waybill/internal/store/column"
)

// Rule is a guid_from as a config spelled it, or [None].
type Rule string

// None is the rule of a target without guid_from. No guid_from is spelled so: it has no placeholder.
const None Rule = "none"

func ruleOf(from string) Rule { return cmp.Or(Rule(column.Printable(from)), None) }

// sameAs reports whether two rules give every request the same GUID.
func (r Rule) sameAs(other Rule) bool { return r == other || r.normal() == other.normal() }

// normal spells each placeholder in its one way, and sets it apart from text that looks alike.
func (r Rule) normal() string {
	parsed, err := template.Parse(string(r), template.InText)
	if err != nil {
		return string(r)
	}
	text, _ := parsed.Fill(ownNames{}) // text takes any value
	return text
}

// ownNames gives each placeholder its name as its value.
type ownNames struct{}

func (ownNames) Value(name template.Name) (template.Value, error) {
	return template.Value{Text: "\x00" + name.String() + "\x00"}, nil
}

// String returns the rule as it is written in a config.
func (r Rule) String() string {
	if r == None {
		return string(r)
	}
	return "'" + strings.ReplaceAll(string(r), "'", "''") + "'"
}

// RefusedError reports a guid_from that differs from the stored one, without an operator's word.
type RefusedError struct {
	Target  relay.TargetName
	Was, Is Rule
	// Unsure means that none of the target's GUIDs was found, in a ledger that was not read to its end.
	Unsure bool
}

func (e *RefusedError) Error() string {
	holds := "the ledger holds GUIDs of this target"
	if e.Unsure {
		holds = "the ledger is too large to rule out quickly that it holds GUIDs of this target"
	}
	return fmt.Sprintf("relay.targets.%s.guid_from: was %s and is now %s, and %s: a resend of such a request would look new, and be executed again. "+
		"Undo the change or, once no caller will resend an earlier request, add to the target: confirm_guid_change: {was: %[2]s, reason: WHY THAT IS SAFE}",
		e.Target, e.Was, e.Is, holds)
}
