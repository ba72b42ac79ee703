package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/lib/buildinfo"
)

// Run carries out a command line and returns its exit code.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	root := rootCommand(out)
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for the process's own
	root.SetIn(in)
	root.SetErr(errOut)
	started := false
	noteStart(root, &started)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if !started {
		err = &exitError{exitUsage, fmt.Errorf("%w\nSee `%s --help`.", err, command.CommandPath())} //nolint:staticcheck // it ends in a sentence for people
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = &exitError{exitInterrupted, errors.New("interrupted")}
	}
	fmt.Fprintln(errOut, "waybill:", safeLines(account.WithoutKeys(err.Error())))
	return exitCode(err)
}

func rootCommand(out io.Writer) *cobra.Command {
	root := group("waybill", "A message exchange behind a malware gate, and a relay that runs each request at most once", `  waybill demo
  waybill serve --target bank=http://127.0.0.1:9000
  waybill ledger list --state UNKNOWN`)
	root.SilenceUsage, root.SilenceErrors, root.Version = true, true, buildinfo.Version()
	root.SetVersionTemplate("waybill {{.Version}}\n")
	root.SetOut(out)
	addGroup := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	addGroup("Run a hub:", demoCommand(), serveCommand(), tokenCommand(), migrateCommand(), doctorCommand(), backupCommand(), restoreCommand())
	addGroup("Operate a hub:", searchCommand(), ledgerCommand(), messagesCommand(), outboxCommand(), auditCommand())
	addGroup("Control access:", slices.Concat(accountCommands(), approvalCommands(), encryptionCommands())...)
	addGroup("Exchange messages:", sendCommand(), pollCommand(), publishCommand(), collectCommand(), getCommand(), eventsCommand())
	root.AddCommand(versionCommand(), completionCommand())
	root.SetHelpCommand(helpCommand())
	return root
}

// noteStart tells a command's own errors from cobra's, which are all about usage.
func noteStart(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			*started = true
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		noteStart(child, started)
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs, Example: "  waybill version",
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintln(command.OutOrStdout(), "waybill", buildinfo.Version())
		},
	}
}
