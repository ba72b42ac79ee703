package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/cli/doctor"
)

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "doctor", Short: "Try every configured part, and say what to change", Args: cobra.NoArgs,
		Long: `Try every configured part, and say what to change. The hub may be running.
It writes only a small test object to each S3 bucket, and deletes it again.
Run it as the hub's user. It exits with 1 if a check fails; warnings leave that at 0.`,
		Example: `  waybill doctor --config waybill.yaml
  waybill doctor --json`,
	}
	sources := hubFlags(command)
	serveTargetsFlag(command, sources)
	timeout := durationFlag(command, "timeout", 20*time.Second, "how long the parts have to answer")
	return onMachine(command, func(s *session, _ []string) error {
		if *timeout == 0 {
			return usage("--timeout must be above zero")
		}
		report := doctor.Examine(s.ctx, *sources, timeout.Std())
		err := show(s, report, s.ctx.Err(), func() { s.diagnosis(report) })
		if report.Failures > 0 {
			return cmp.Or(err, fmt.Errorf("%s failed", count(report.Failures, "check")))
		}
		return err
	})
}

func (s *session) diagnosis(report doctor.Report) {
	for _, finding := range report.Findings {
		first, more, _ := strings.Cut(finding.Detail, "\n")
		s.say("%-8s %s: %s", finding.Status, finding.Part, first)
		for line := range strings.Lines(more) {
			s.say("%-8s %s", "", strings.TrimSpace(line))
		}
		if finding.Advice != "" {
			s.say("%-8s -> %s", "", finding.Advice)
		}
	}
	s.say("")
	s.say("%s, %s.", count(report.Failures, "failure"), count(report.Warnings, "warning"))
}
