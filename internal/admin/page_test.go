package admin

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
)

// slowTable has the rows 1 to len(matches), and examines three of them a second.
func slowTable(matches []bool) source[int64] {
	return source[int64]{seq: func(seq *int64) int64 { return *seq }, find: func(page search.Page) (found search.Found[int64], _ error) {
		time.Sleep(time.Second)
		seq, step := int64(len(matches)), int64(-1)
		if page.OldestFirst {
			seq, step = 1, 1
		}
		if page.PastSeq != 0 {
			seq = page.PastSeq + step
		}
		for read := 0; seq >= 1 && seq <= int64(len(matches)); seq, read = seq+step, read+1 {
			if read == 3 {
				found.StoppedAt = seq - step
				break
			}
			if matches[seq-1] && found.Count < page.Count {
				found.Count++
			}
			if matches[seq-1] && len(found.Rows) < page.Limit {
				found.Rows = append(found.Rows, seq)
			}
		}
		return found, nil
	}}
}

func TestPagesHoldEachMatchOnceHoweverOftenTheSearchStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 300 {
			matches, oneIn := make([]bool, random.IntN(80)), 1+random.IntN(40)
			var want, got, oldestFirst []int64
			for i := range matches {
				if matches[i] = random.IntN(oneIn) == 0; matches[i] {
					want = append(want, int64(i+1))
				}
			}
			for page, more := (Page{Size: 1 + random.IntN(5)}), true; more; more = page.Before != 0 {
				began := time.Now()
				rows, paging, err := slowTable(matches).list(page)
				if err != nil || len(rows) > page.Size || time.Since(began) > giveUpAfter+2*time.Second ||
					paging.Total > len(want) || paging.Total < len(want) && !paging.TotalAtLeast {
					t.Fatalf("of %v, %+v gave %v, %+v, %v", want, page, rows, paging, err)
				}
				got, page.Before = append(got, rows...), paging.Next
			}
			complete, err := slowTable(matches).each(Page{}, func(seq *int64) bool {
				oldestFirst = append(oldestFirst, *seq)
				return true
			})
			if slices.Reverse(got); err != nil || !slices.Equal(got, want) || !slices.Equal(oldestFirst, want[:len(oldestFirst)]) || complete && len(oldestFirst) < len(want) {
				t.Fatalf("want %v, got %v and oldest first %v, %v", want, got, oldestFirst, err)
			}
		}
	})
}

func TestParseTime(t *testing.T) {
	for text, want := range map[string]string{
		"2026-05-03": "2026-05-03T00:00:00Z", " 2026-05-03 14:30": "2026-05-03T14:30:00Z", "2026-05-03t14:30:05.25z": "2026-05-03T14:30:05.25Z",
		"2026-05-03T14:30:00+02:00": "2026-05-03T12:30:00Z", "2026-05-03T14:30:00 02:00": "2026-05-03T12:30:00Z", "0001-01-01": "1970-01-01T00:00:00.000001Z",
		"03.05.2026": "", "2026-02-30": "", "1h": "",
	} {
		if got, err := ParseTime("from", text); (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339Nano) != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("2026-05-03 14:30:00+02:00")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ParseTime("to", text); err == nil && got.IsZero() != (strings.TrimSpace(text) == "") {
			t.Errorf("%q gave %v: only blank text may lift a bound", text, got)
		}
	})
}

func FuzzAnIDIsInTheRangeOfItsBeginning(f *testing.F) {
	f.Add("3F2B8C1E-7a")
	f.Fuzz(func(t *testing.T, text string) {
		for _, spelling := range spellings(Visible(text)) {
			first, last, isID := idRange(spelling)
			digits := strings.ToLower(strings.ReplaceAll(spelling, "-", ""))
			if isID && (first > last || len(first) != 36 || !strings.HasPrefix(strings.ReplaceAll(string(last), "-", ""), digits)) {
				t.Errorf("%q gave %s to %s", spelling, first, last)
			}
		}
	})
}
