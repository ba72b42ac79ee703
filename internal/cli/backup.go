package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/cli/backup"
	"github.com/waybill/waybill/internal/config"
)

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup DIR", Short: "Copy the embedded store to a new folder, while the hub runs", Args: one("DIR"),
		Example: "  waybill backup --config waybill.yaml /backups/monday",
	}
	sources := hubFlags(command)
	return onMachine(command, func(s *session, args []string) error {
		cfg, err := config.Load(*sources)
		if err != nil {
			return err
		}
		taken, err := backup.Take(s.ctx, cfg, args[0])
		return show(s, taken, err, func() {
			s.say("%s holds all that was acknowledged before %s, with %s.", args[0], moment(taken.TakenAt), count(taken.Payloads, "payload"))
			if taken.PayloadsInS3 {
				s.say("The payloads are in S3, and not in the backup.")
			}
			if taken.TokenKey {
				s.say("It also holds the token key: whoever can read it can make an operator's token.")
			}
		})
	})
}

func restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "restore DIR", Short: "Fill an empty data folder from a backup, or make a restored database safe",
		Long: `Fill an empty data folder from a backup. Stop the old hub first, and give its config.

With --in-place there is no DIR: it works on the config's own database, after PostgreSQL's
restore, a failover that lost commits, or putting back a copy of waybill.db.

Every target is paused. Unfinished transactions and messages not yet routed become
UNKNOWN, because they may have been executed since the backup.`,
		Example: `  waybill restore --config waybill.yaml /backups/monday --reason "the disk failed"
  waybill restore --config waybill.yaml --in-place --reason "pg_restore of Monday's dump"`,
	}
	sources, why := hubFlags(command), reasonFlag(command)
	serveTargetsFlag(command, sources)
	ignored := command.Flags().StringArray("ignore-sink", nil, "the `name` of a route or sink that has left the config for good; may be repeated")
	inPlace := command.Flags().Bool("in-place", false, "work on the database that is there, after its own restore; needs --reason")
	command.Args = func(command *cobra.Command, args []string) error {
		switch {
		case !*inPlace:
			return one("DIR")(command, args)
		case len(args) > 0:
			return errors.New("give DIR or --in-place, not both")
		case strings.TrimSpace(why.Reason) == "":
			return errors.New("--in-place needs --reason")
		}
		return nil
	}
	return onMachine(command, func(s *session, args []string) error {
		if len(why.Reason) > admin.MaxText {
			return usage("--reason takes up to %d bytes", admin.MaxText)
		}
		cfg, err := config.Load(*sources)
		if err != nil {
			return err
		}
		intent := audit.Intent{Actor: "waybill restore", Reason: strings.ToValidUTF8(strings.TrimSpace(why.Reason), "\uFFFD")}
		request := backup.Request{Intent: intent, IgnoredSinks: *ignored}
		if *inPlace {
			report, err := backup.RestoreInPlace(s.ctx, cfg, request, app.NewLog(cfg.Log, command.ErrOrStderr()))
			return show(s, report, err, func() { s.restoredInPlace(report) })
		}
		request.Dir = args[0]
		report, err := backup.Restore(s.ctx, cfg, request)
		return show(s, report, err, func() { s.restored(cfg, report) })
	})
}

func (s *session) restored(cfg config.Config, report backup.Report) {
	s.say("Restored %s into %s.", count(report.Backup.Payloads, "payload"), cfg.Data)
	if report.OtherKeyKept {
		s.say("The token key %s is not the backup's, and was kept.", cfg.TokenKeyFile())
	}
	s.afterRestore(report, moment(report.Backup.TakenAt))
}

func (s *session) restoredInPlace(report backup.Report) {
	if report.Finding != "" {
		s.say("The database had lost commits: %s.", report.Finding)
	}
	s.say("Restored in place. Every node's note from before is void.")
	s.afterRestore(report, "the time of the copy")
}

func (s *session) afterRestore(report backup.Report, since string) {
	s.say("Now UNKNOWN: %s and %s not yet routed.", count(report.Unfinished, "unfinished transaction"), count(report.Unrouted, "message"))
	s.say("")
	s.say("From %s on, GUIDs, messages, settlements and revocations are forgotten:", since)
	s.say("  - A GUID that was first used after that time gets E905 during the pause. Then it counts as new, and a resend would execute it again.")
	s.say("  - A token that was revoked after that time works again: revoke it once more.")
	if len(report.Paused) > 0 {
		s.say("")
		s.say("Every target is paused. Start the hub, compare each backend's book with the ledger, and then run:")
	}
	for _, target := range report.Paused {
		s.say("  waybill ledger resume %s", target)
	}
}
