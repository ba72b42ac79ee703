package cli

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/exchange"
)

func searchCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "search TEXT", Short: "Find the beginning of a GUID or message id, an index field's value, a file's name, a partner, or a partner's reference", Args: one("TEXT"),
		Example: `  waybill search 0b9f6c1e
  waybill search PO-4711
  waybill search orders-2026-05`,
	}
	return remote(command, func(s *session, args []string) error {
		found, err := adminclient.Get[admin.Candidates](s.ctx, s.admin, "/search", url.Values{"q": {args[0]}})
		return show(s, found, err, func() {
			if len(found.Transactions) > 0 {
				fmt.Fprintln(s.out, "\nTransactions")
				s.transactions(found.Transactions)
			}
			if len(found.WithField) > 0 {
				fmt.Fprintln(s.out, "\nTransactions with this value")
				s.transactions(found.WithField)
			}
			const header = "ID,DIRECTION,PARTNER,TYPE,STORED,REFERENCE,NAME,PAYLOAD"
			row := func(m admin.Message) []string {
				return []string{string(m.ID), string(m.Direction), string(m.Partner), m.Type, moment(m.StoredAt), m.PartnerReference, m.FileName, payloadFate(&m)}
			}
			section(s, "Messages", header, found.Messages, row)
			section(s, "Messages with this reference", header, found.Referenced, row)
			section(s, "Messages with this name, or one that begins so", header, found.Named, row)
			section(s, "Partners", "ID", found.Partners, func(id exchange.PartnerID) []string { return []string{string(id)} })
			section(s, "Accounts", "KIND,NAME", found.Accounts, func(a admin.AccountName) []string { return []string{string(a.Kind), a.Name} })
			if found.More {
				s.note("There are more: each list shows %d.", admin.MaxCandidates)
			} else if found.Empty() {
				s.note("Nothing was found.")
			}
		})
	})
}
