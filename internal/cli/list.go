package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
)

// timeFlag is one end of a span of time.
type timeFlag struct{ time.Time }

func (f *timeFlag) String() string { return moment(f.Time) }
func (*timeFlag) Type() string     { return "time" }

func (f *timeFlag) Set(text string) (err error) {
	if f.Time, err = admin.ParseTime("it", text); err == nil && f.IsZero() {
		return errors.New("it is blank; leave the flag out to mean no bound")
	}
	return err
}

// listFlags adds the flags that bound an operators' list.
func listFlags(command *cobra.Command) (page func() admin.Page) {
	newest := pageFlags(command)
	var from, to timeFlag
	command.Flags().Var(&from, "from", "only from this time on: RFC 3339, or a date in UTC")
	command.Flags().Var(&to, "to", "only before this time: RFC 3339, or a date in UTC")
	command.MarkFlagsMutuallyExclusive("since", "from")
	return func() admin.Page {
		page := newest()
		page.From, page.To = from.Time, to.Time
		return page
	}
}

// noteTotal says so if a list goes on.
func (s *session) noteTotal(shown int, paging admin.Paging) {
	if paging.Next == 0 || paging.Total <= shown {
		s.noteCut(shown, paging.Next)
		return
	}
	total := strconv.Itoa(paging.Total)
	if paging.TotalAtLeast {
		total = "at least " + total
	}
	s.note("These are the newest %d, and there are more, %s in all: raise --limit, or give --limit 0 for all.", shown, total)
}

// filter is a flag that chooses rows. It refuses a second value, which would replace
// the first in silence: "--state FAILED --state UNKNOWN" does not mean both.
type filter struct {
	value *string
	given bool
}

func (f *filter) String() string { return *f.value }
func (*filter) Type() string     { return "string" }

func (f *filter) Set(text string) error {
	if f.given && *f.value != text {
		return errors.New("it is given twice, and takes only one value")
	}
	*f.value, f.given = text, true
	return nil
}

// filterFlag adds a filter, whose default is the present value. The shell completes it from values.
func filterFlag(command *cobra.Command, value *string, name, help string, values ...string) {
	command.Flags().Var(&filter{value: value}, name, help)
	if values != nil {
		choices(command, name, values...)
	}
}
