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
		log := app.NewLog(cfg.Log, command.ErrOrStderr())
		served := make(chan error, 2)
		defer context.AfterFunc(command.Context(), func() {
			time.AfterFunc(cfg.Shutdown.Delay.Std()+cfg.DrainTime()+closingGrace, func() { served <- errStuck })
		})()
		go func() { served <- app.Serve(command.Context(), cfg, log, nil) }()
		for {
			select {
			case <-hangUps:
				log.Warn("SIGHUP changes nothing: settings are read at the start")
			case err := <-served:
				return err
			}
		}
	}
	return command
}
