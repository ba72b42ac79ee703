package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/config"
)

// closingGrace outlasts the waits for a silent database that may follow the drain.
const closingGrace = time.Minute

var errStuck = errors.New("the hub could not close its stores after the drain, and ends as in a crash: check the data folder's disk")

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "serve", Short: "Run the hub", Args: cobra.NoArgs,
		Long: "Run the hub. SIGHUP reloads its certificates, secrets, targets, routes, sinks and log level.",
		Example: `  waybill serve
  waybill serve --target bank=http://127.0.0.1:9000
  waybill serve --config waybill.yaml`,
	}
	sources := hubFlags(command)
	command.Flags().StringVar(&sources.Listen, "listen", "", "the `address` to listen on (default 127.0.0.1:8080)")
	command.Flags().StringArrayVar(&sources.Targets, "target", nil, "a backend for the relay, as `NAME=URL`; may be repeated")
	command.RunE = func(command *cobra.Command, _ []string) error {
		// A terminal that closes, or a log's reader that dies, must not end a hub in mid-call.
		signal.Ignore(syscall.SIGPIPE)
		hangUps := make(chan os.Signal, 1)
		signal.Notify(hangUps, syscall.SIGHUP)
		cfg, err := config.Load(*sources)
		if err != nil {
			return err
		}
		ctx, node := command.Context(), app.NewNode(cfg, command.ErrOrStderr())
		served := make(chan error, 2)
		defer context.AfterFunc(ctx, func() {
			time.AfterFunc(node.ShutdownTime()+closingGrace, func() { served <- errStuck })
		})()
		go func() { served <- node.Serve(ctx, nil) }()
		// Signals that come during the start or a reload cause one more, which reads the files anew.
		// The command does not wait for one: it may hang on a disk, as the stores may.
		ended := make(chan struct{})
		defer close(ended)
		go func() {
			for {
				select {
				case <-hangUps:
					_ = node.Reload(ctx, func() (config.Config, error) { return config.LoadAgain(*sources) }) // it logs its result
				case <-ended:
					return
				}
			}
		}()
		return <-served
	}
	return command
}
