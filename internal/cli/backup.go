package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/cli/backup"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/encryption"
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
			if taken.HostKey {
				s.say("It also holds the SFTP host key: whoever can read it can pose as the hub.")
			}
			if taken.Encryption != nil {
				s.backupEncryption(cfg, *taken.Encryption)
			}
		})
	})
}

func (s *session) backupEncryption(cfg config.Config, e backup.Encryption) {
	if len(e.Keys) == 0 {
		s.say("Nothing in it is encrypted: the hub has not yet been started with encryption.key_files.")
		return
	}
	s.say("It is encrypted, and holds no key of encryption.key_files. A restore needs these, also after a rotation has replaced them:")
	keys, _ := encryption.ReadKeys(cfg.Encryption.KeyFiles) // the backup has just read them; the ids suffice without
	for _, id := range e.Keys {
		if i := slices.IndexFunc(keys, func(key encryption.Key) bool { return key.ID == id }); i >= 0 {
			s.say("  %s, now in %s", id, keys[i].File)
		} else {
			s.say("  %s", id)
		}
	}
	if e.ClearPayloads > 0 {
		s.say("It holds %s in clear.", count(int(e.ClearPayloads), "payload"))
	}
	if e.ClearRows {
		s.say("Its rows from before encryption was switched on may be in clear.")
	}
	if e.ClearPayloads > 0 || e.ClearRows {
		s.say("Run `waybill encryption rotate`, and then take another backup.")
	}
}

func restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "restore DIR", Short: "Fill an empty data folder from a backup, or make a restored database safe",
		Long: `Fill an empty data folder from a backup. Stop the old hub first, and give its config.

With --in-place there is no DIR: it works on the config's own database, after PostgreSQL's
restore, a failover that lost commits, or putting back a copy of waybill.db.

Every target is paused. Unfinished transactions and messages not yet routed become
UNKNOWN, because they may have been executed since the backup. PENDING ones stay so.
A reversal that had begun goes on after the resume, and no other begins by itself.
Approvals that waited become void.

An encrypted backup needs the keys of its time in encryption.key_files.`,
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
		intent, err := intentOf(command, why)
		if err != nil {
			return err
		}
		cfg, err := config.Load(*sources)
		if err != nil {
			return err
		}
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
		s.say("The token key %s is not the backup's, and was kept.", cfg.TokenKeyName())
	}
	if report.OtherHostKeyKept {
		s.say("The SFTP host key %s is not the backup's, and was kept: partners who know the other refuse this hub.", cfg.HostKeyFile())
	}
	s.afterRestore(report, moment(report.Backup.TakenAt))
}

func (s *session) restoredInPlace(report backup.Report) {
	if report.Finding != "" {
		s.say("The database had lost commits: %s.", report.Finding)
	}
	s.say("Restored in place. Every node's note from before is void.")
	if report.Unreadable > 0 {
		s.say("The keys do not open %s on the disk, most likely encrypted after the copy was made.", count(int(report.Unreadable), "payload"))
		s.say("Name the keys of that time in encryption.key_files and put back data-keys.json, or have those messages sent again.")
	}
	s.afterRestore(report, "the time of the copy")
}

func (s *session) afterRestore(report backup.Report, since string) {
	s.say("Now UNKNOWN: %s and %s not yet routed.", count(report.Unfinished, "unfinished transaction"), count(report.Unrouted, "message"))
	if report.Pending > 0 {
		s.say("Still PENDING: %s, which the backend had taken.", count(report.Pending, "transaction"))
	}
	if report.Reversing > 0 {
		s.say("Still being reversed: %s. The resume sends those reversals again, so first settle any that was settled as executed since.", count(report.Reversing, "transaction"))
	}
	if report.Voided > 0 {
		s.say("Now void: %s that waited, and may have run since. Ask again for what is still needed.", count(report.Voided, "approval"))
	}
	if report.Clear {
		s.say("What was stored before encryption was switched on may be in clear: run `waybill encryption rotate` once the hub runs.")
	}
	s.say("")
	s.say("From %s on, GUIDs, messages, settlements, revocations and changes of accounts are forgotten:", since)
	s.say("  - A GUID that was first used after that time gets E905 during the pause. Then it counts as new, and a resend would execute it again.")
	if len(report.Reversible) > 0 {
		s.say("  - A reversal that began after that time is forgotten, and nothing restored is reversed by itself: ask %s what was reversed.", strings.Join(report.Reversible, ", "))
		s.say("    Lookups go on during the pause. If one may call a reversed request executed, start without that target's lookup and pending until it is reversed again.")
	}
	s.say("  - A token that was revoked after that time works again: revoke it once more.")
	s.say("  - A credential that was removed after that time works again, and so does an account that was disabled: remove and disable them once more.")
	s.say("  - An account or a credential that was added after that time is gone, and an account has its earlier limits.")
	s.say("  - A message that was erased after that time is back, or can be sent again: erase it once more.")
	if len(report.Paused) > 0 {
		s.say("")
		s.say("Every target is paused. Start the hub, compare each backend's book with the ledger, and then run:")
	}
	for _, target := range report.Paused {
		s.say("  waybill ledger resume %s", target)
	}
}
