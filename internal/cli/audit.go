package cli

import (
	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/audit"
)

const auditHeader = "TIME,ACTOR,ACTION,SUBJECT,DETAIL,REASON"

func auditRow(e audit.Entry) []string {
	return []string{moment(e.At), e.Actor, string(e.Action), e.Subject, e.Detail, e.Reason}
}

func auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "audit", Short: "List who changed or read what, and why", Args: cobra.NoArgs,
		Example: `  waybill audit --since 1d
  waybill audit --subject transfer-4711 --json`,
	}
	var subject string
	filterFlag(command, &subject, "subject", "only entries about this GUID, message id, target, sink or other `name`")
	page := listFlags(command)
	return remote(command, func(s *session, _ []string) error {
		list, err := s.admin.Audit(s.ctx, admin.AuditQuery{Subject: subject, Page: page()})
		defer s.noteTotal(len(list.Entries), list.Paging)
		return show(s, list, err, func() {
			if len(list.Entries) == 0 {
				s.note("No entries match.")
			}
			table(s, auditHeader, list.Entries, auditRow)
		})
	})
}
