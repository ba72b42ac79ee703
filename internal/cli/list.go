package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
)

const defaultLimit = 1000

// listFlags adds the flags that bound an operators' list.
func listFlags(command *cobra.Command) (page func() admin.Page) {
	span := spanFlags(command)
	limit := command.Flags().Uint32("limit", defaultLimit, "show the newest `N`, or all with 0")
	return func() admin.Page {
		page := span()
		page.Size = int(*limit)
		return page
	}
}

// spanFlags adds the flags that give a span of time.
func spanFlags(command *cobra.Command) (span func() admin.Page) {
	since := durationFlag(command, "since", 0, "only what is younger than this, such as 2h or 7d")
	var from, to timeFlag
	command.Flags().Var(&from, "from", "only from this time on: RFC 3339, or a date in UTC")
	command.Flags().Var(&to, "to", "only before this time: RFC 3339, or a date in UTC")
	command.MarkFlagsMutuallyExclusive("since", "from")
	return func() admin.Page {
		return admin.Page{Since: since.Std(), From: from.Time, To: to.Time}
	}
}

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

// noteTotal says so if a list goes on.
func (s *session) noteTotal(shown int, paging admin.Paging) {
	const advice = "raise --limit, or give --limit 0 for all"
	switch {
	case paging.Next == 0:
	case paging.Total <= shown:
		s.note("These are the newest %d, and there are more: %s.", shown, advice)
	case paging.TotalAtLeast:
		s.note("These are the newest %d, and there are more, at least %d in all: %s.", shown, paging.Total, advice)
	default:
		s.note("These are the newest %d, and there are more, %d in all: %s.", shown, paging.Total, advice)
	}
}

// filterFlag adds a flag that chooses rows, which the shell completes from values. It refuses
// a second value, which would replace the first in silence: "--state FAILED --state UNKNOWN"
// does not mean both.
func filterFlag(command *cobra.Command, value *string, name, help string, values ...string) {
	command.Flags().Func(name, help, func(text string) error {
		if command.Flags().Changed(name) && *value != text {
			return errors.New("it is given twice, and takes only one value")
		}
		*value = text
		return nil
	})
	if values != nil {
		choices(command, name, values...)
	}
}
