package fieldindex

import (
	"slices"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/relay"
)

// maxCandidates bounds the entries that one page takes from the index. It is above
// what operators' lists count.
const maxCandidates = 20_000

// Candidates are the entries that have a term, in the page's order.
type Candidates struct {
	Seqs []int64
	// StoppedAt is as in [search.Found].
	StoppedAt int64
}

// First cuts numbers that were read from the index, up to one more than limit.
func First(seqs []int64, limit int) Candidates {
	if len(seqs) > limit {
		return Candidates{seqs[:limit], seqs[limit-1]}
	}
	return Candidates{Seqs: seqs}
}

// Lookup reads the first candidates of a page, limit at most.
type Lookup func(term Term, limit int) (Candidates, error)

// Plan is a search whose fields have been turned into what a store can select by.
type Plan struct {
	Filter search.Entries
	// Checked must be tested on each entry that Filter selects.
	Checked []Term
	// StoppedAt, if set, is where Filter's Seqs end and the index goes on.
	StoppedAt int64
}

// Narrow lets the rarest term choose the entries to read. So a search for an account
// and an amount reads the account's entries, however many others have that amount.
func Narrow(filter search.Entries, terms []Term, page search.Page, lookUp Lookup) (Plan, error) {
	if len(terms) == 0 || filter.Seqs != nil {
		return Plan{Filter: filter, Checked: terms}, nil
	}
	var best Candidates
	var rarest int
	for i := 0; i < len(terms) && (i == 0 || best.StoppedAt != 0); i++ {
		found, err := lookUp(terms[i], min(page.Read, maxCandidates))
		if err != nil {
			return Plan{}, err
		}
		if i == 0 || found.StoppedAt == 0 || found.StoppedAt > best.StoppedAt == page.OldestFirst {
			best, rarest = found, i
		}
	}
	// Unfinished entries have an index of their own, and are fewer than a common value's.
	unfinished := filter.ReplyPending || slices.ContainsFunc(filter.States(), func(s relay.State) bool { return s != relay.Done })
	if best.StoppedAt != 0 && unfinished {
		return Plan{Filter: filter, Checked: terms}, nil
	}
	filter.Seqs = append([]int64{}, best.Seqs...) // nil would select all
	return Plan{filter, slices.Delete(slices.Clone(terms), rarest, rarest+1), best.StoppedAt}, nil
}
