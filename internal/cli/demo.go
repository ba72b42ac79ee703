package cli

import (
	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/cli/demo"
)

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "demo", Short: "Play the main flows on a hub and a sample bank, and leave them up to try", Args: cobra.NoArgs,
		Long: `Play the main flows on a hub and a sample bank, and leave them up to try.

It needs no set-up, reads no config and keeps its data in a temporary folder.
The malware gate is shown where ClamAV's clamd is installed. At its end it prints
links to the console and the partners' portal, and an sftp command.`,
		Example: `  waybill demo
  waybill demo --exit`,
	}
	var options demo.Options
	command.Flags().BoolVar(&options.Exit, "exit", false, "stop after the flows, with exit code 0 if every result was right")
	command.Flags().StringVar(&options.Listen, "listen", "", "the hub's `address` (default 127.0.0.1:8080, or a free port)")
	command.RunE = func(command *cobra.Command, _ []string) error {
		options.Out, options.Log, options.Clamd = command.OutOrStdout(), command.ErrOrStderr(), demo.FindClamd()
		return demo.Run(command.Context(), options)
	}
	return command
}
