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
Run it as the hub's user. It exits with 1 if a check fails; warnings leave that at 0.

With --probe it tries one target instead: its connections, its credentials, and its
lookup with a GUID that was never used. It sends no transaction and no reversal.`,
		Example: `  waybill doctor --config waybill.yaml
  waybill doctor --json
  waybill doctor --probe bank --value header.X-Tenant=acme`,
	}
	sources := hubFlags(command)
	serveTargetsFlag(command, sources)
	timeout := durationFlag(command, "timeout", 20*time.Second, "how long the parts have to answer")
	var probe doctor.Probe
	command.Flags().StringVar(&probe.Target, "probe", "", "try only the target with this `NAME`, and ask its lookup for an unused GUID")
	values := command.Flags().StringArray("value", nil, "a placeholder's value for --probe, as `NAME=TEXT`; may be repeated")
	return onMachine(command, func(s *session, _ []string) error {
		if *timeout == 0 {
			return usage("--timeout must be above zero")
		}
		var err error
		if probe.Values, err = doctor.ParseValues(*values); err != nil {
			return usage("--value %v", err)
		}
		var report doctor.Report
		switch {
		case command.Flags().Changed("probe"):
			report = probe.Run(s.ctx, *sources, timeout.Std())
		case len(*values) > 0:
			return usage("--value needs --probe")
		default:
			report = doctor.Examine(s.ctx, *sources, timeout.Std())
		}
		err = show(s, report, s.ctx.Err(), func() { s.diagnosis(report) })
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
