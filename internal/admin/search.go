package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/lib/plaintext"
	"github.com/waybill/waybill/internal/relay"
)

const (
	// MaxCandidates bounds each list of Candidates.
	MaxCandidates = 10
	// maxPartners is how many partners of each direction a search compares.
	maxPartners = 10_000
)

// Candidates are what a piece of text may stand for.
type Candidates struct {
	// Text is what was looked for, without invisible characters.
	Text string `json:"text"`
	// ID is set if the text is a whole GUID or message id.
	ID string `json:"id,omitempty"`
	// Transactions and Messages have an id that begins with the text.
	Transactions []Transaction `json:"transactions"`
	Messages     []Message     `json:"messages"`
	// WithField are the newest transactions that have the text as the value of an index field.
	WithField []Transaction `json:"withField"`
	// Referenced are the newest messages that have the text as their partner's reference.
	Referenced []Message `json:"referenced"`
	// Named are the newest messages that have the text as their name, and then some whose name
	// begins with it. Like Messages and Referenced, they include kept records.
	Named []Message `json:"named"`
	// Partners have messages, and the text in their id. The best match comes first.
	Partners []exchange.PartnerID `json:"partners"`
	// Accounts have the text in their name, or as a credential's id. The best match comes first.
	Accounts []AccountName `json:"accounts"`
	// More is true if a list was cut at MaxCandidates.
	More bool `json:"more,omitempty"`
}

// Search looks for text as people bring it: cut short, in another letter case,
// or with what a mail or a spreadsheet has added.
func (r *Reader) Search(ctx context.Context, text string) (Candidates, error) {
	if err := checkText("q", text); err != nil {
		return Candidates{}, err
	}
	c := Candidates{Text: Visible(text), Transactions: []Transaction{}, Messages: []Message{}, Referenced: []Message{}, Named: []Message{}, Partners: []exchange.PartnerID{}}
	if c.Text == "" {
		return Candidates{}, invalid("q is missing: give an id or its beginning, an index field's value, a file's name, a partner or a partner's reference")
	}
	for _, add := range []func(context.Context, *Candidates) error{r.findWholeID, r.findGUIDs, r.findFields, r.findMessageIDs, r.findReferences, r.findPartners, r.findAccounts} {
		if err := add(ctx, &c); err != nil {
			return Candidates{}, err
		}
	}
	if err := r.findNames(ctx, &c, text); err != nil {
		return Candidates{}, err
	}
	c.Named = cut(c.Named, &c.More)
	c.Transactions, c.Messages = cut(c.Transactions, &c.More), cut(c.Messages, &c.More)
	c.Referenced, c.Partners = cut(c.Referenced, &c.More), cut(c.Partners, &c.More)
	c.Accounts, c.WithField = cut(c.Accounts, &c.More), cut(c.WithField, &c.More)
	return c, nil
}

// Empty reports that nothing was found.
func (c Candidates) Empty() bool {
	return c.ID == "" && len(c.Transactions)+len(c.WithField)+len(c.Messages)+len(c.Referenced)+len(c.Named)+len(c.Partners)+len(c.Accounts) == 0
}

func cut[T any](items []T, more *bool) []T {
	*more = *more || len(items) > MaxCandidates
	return items[:min(len(items), MaxCandidates)]
}

// Visible drops the characters that cannot be seen in text, such as a zero-width
// space, and the spaces around it.
func Visible(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if plaintext.Invisible(r) {
			return -1
		}
		return r
	}, text))
}

// spellings returns how the id that text was copied from may be written, the
// most faithful first. An id has no spaces, and only plain hyphens.
func spellings(text string) (all []string) {
	plain := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return -1
		case unicode.Is(unicode.Dash, r):
			return '-'
		}
		return r
	}, text)
	bare := strings.Trim(plain, "\"'`“”„‘’«»<>(){}[].,;:…")
	for _, spelling := range []string{plain, bare, strings.ToLower(bare), strings.ToUpper(bare)} {
		if spelling != "" && !slices.Contains(all, spelling) {
			all = append(all, spelling)
		}
	}
	return all
}

// findWholeID takes no other letter case of a GUID: that is another GUID, and only a candidate.
func (r *Reader) findWholeID(ctx context.Context, c *Candidates) error {
	item, err := r.Item(ctx, c.Text)
	if _, malformed := errors.AsType[*relay.InvalidError](err); malformed || errors.Is(err, exchange.ErrNotFound) {
		return nil
	}
	c.ID = item.ID
	return err
}

func (r *Reader) findGUIDs(ctx context.Context, c *Candidates) error {
	for _, prefix := range spellings(c.Text) {
		entries, err := r.Store.EntriesByPrefix(ctx, prefix, MaxCandidates+1)
		if err != nil {
			return err
		}
		for _, t := range mapped(entries, r.TransactionOf) {
			if !slices.ContainsFunc(c.Transactions, func(known Transaction) bool { return known.GUID == t.GUID }) {
				c.Transactions = append(c.Transactions, t)
			}
		}
	}
	return nil
}

// bothDirections returns the inbound rows, and then the outbound ones.
func bothDirections[Row any](find func(exchange.Direction) ([]Row, error)) ([]Row, error) {
	inbound, err := find(exchange.Inbound)
	if err != nil {
		return nil, err
	}
	outbound, err := find(exchange.Outbound)
	return append(inbound, outbound...), err
}

// everyTable returns the rows of messages, and then those of kept records.
func everyTable(find func(search.Table) ([]search.Message, error)) (all []Message, _ error) {
	for _, records := range []bool{false, true} {
		rows, err := bothDirections(func(d exchange.Direction) ([]search.Message, error) {
			return find(search.Table{Direction: d, Records: records})
		})
		if err != nil {
			return nil, err
		}
		all = append(all, mapped(rows, listedMessage)...)
	}
	return orEmpty(all, nil)
}

func newestFirst(messages []Message) []Message {
	slices.SortStableFunc(messages, func(a, b Message) int { return b.StoredAt.Compare(a.StoredAt) })
	return messages
}

// newest returns the latest matches of a filter among all messages and kept records.
func (r *Reader) newest(ctx context.Context, filter search.Messages) ([]Message, error) {
	messages, err := everyTable(func(table search.Table) ([]search.Message, error) {
		filter.Direction, filter.Records = table.Direction, table.Records
		found, err := r.Store.MessagesFind(ctx, filter, search.Page{Limit: MaxCandidates + 1, Read: readStep})
		return found.Rows, err
	})
	return newestFirst(messages), err
}

// findMessageIDs takes the first spelling that can begin an id: the others give the same digits.
func (r *Reader) findMessageIDs(ctx context.Context, c *Candidates) (err error) {
	for _, spelling := range spellings(c.Text) {
		if first, last, isID := idRange(spelling); isID {
			c.Messages, err = everyTable(func(table search.Table) ([]search.Message, error) {
				return r.Store.MessagesByID(ctx, table, first, last, MaxCandidates+1)
			})
			break
		}
	}
	return err
}

// idRange returns the least and the greatest message id that begin with these
// hexadecimal digits, wherever the hyphens are.
func idRange(prefix string) (first, last exchange.MessageID, isID bool) {
	const length = 32
	digits := strings.ReplaceAll(prefix, "-", "")
	if digits == "" || len(digits) > length {
		return "", "", false
	}
	filled := func(filler string) (exchange.MessageID, error) {
		d := digits + strings.Repeat(filler, length-len(digits))
		return wire.ParseMessageID(d[:8] + "-" + d[8:12] + "-" + d[12:16] + "-" + d[16:20] + "-" + d[20:])
	}
	first, _ = filled("0")
	last, err := filled("f")
	return first, last, err == nil
}

func (r *Reader) findReferences(ctx context.Context, c *Candidates) (err error) {
	c.Referenced, err = r.newest(ctx, search.Messages{Reference: c.Text})
	return err
}

// findNames takes the text as it was typed, since a name may hold invisible characters.
// Like a sender's, it loses its folders.
func (r *Reader) findNames(ctx context.Context, c *Candidates, text string) error {
	name := filename.Clean(text)
	if name == "" {
		return nil
	}
	whole, err := r.newest(ctx, search.Messages{Name: name})
	if err != nil {
		return err
	}
	longer, err := everyTable(func(table search.Table) ([]search.Message, error) {
		return r.Store.MessagesByName(ctx, table, cmp.Or(strings.TrimSuffix(name, "*"), name), MaxCandidates+1)
	})
	longer = slices.DeleteFunc(longer, func(m Message) bool { return filename.Key(m.FileName) == filename.Key(name) })
	c.Named = append(whole, newestFirst(longer)...)
	return err
}

func (r *Reader) findPartners(ctx context.Context, c *Candidates) error {
	partners, err := r.partners(ctx)
	wanted := strings.ToLower(c.Text)
	partners = slices.DeleteFunc(partners, func(p exchange.PartnerID) bool { return !strings.Contains(strings.ToLower(Visible(string(p))), wanted) })
	// The shortest id that holds the text is the closest to it.
	slices.SortFunc(partners, func(a, b exchange.PartnerID) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	c.Partners = append(c.Partners, slices.Compact(partners)...)
	return err
}

func (r *Reader) findAccounts(ctx context.Context, c *Candidates) error {
	keys, err := r.accountKeys(ctx, AccountQuery{Text: c.Text})
	slices.SortFunc(keys, func(a, b account.Key) int { return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), compareKeys(a, b)) })
	if owner, none := r.Accounts.Owner(ctx, account.CredentialID(strings.ToLower(c.Text))); none == nil && !slices.Contains(keys, owner) {
		keys = slices.Insert(keys, 0, owner)
	}
	c.Accounts = mapped(keys, func(key *account.Key) AccountName { return AccountName(*key) })
	return err
}

// partners returns those that have messages. One with both directions comes twice.
func (r *Reader) partners(ctx context.Context) ([]exchange.PartnerID, error) {
	return bothDirections(func(d exchange.Direction) ([]exchange.PartnerID, error) {
		return r.Store.PartnersList(ctx, d, maxPartners)
	})
}
