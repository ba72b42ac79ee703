package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/cli/demo/samplebank"
	"github.com/waybill/waybill/internal/config"
)

const (
	partnerID    = "acme"
	usualAddress = "127.0.0.1:8080"
	anyPort      = "127.0.0.1:0"
)

// settings has short waits, so that a lost answer is looked up within seconds.
// The target branch is the same bank without a lookup.
const settings = `log: {level: error}
portal: true
relay:
  targets:
    bank:
      url: %[1]s
      timeout: 1s
      max_processing: 1s
      not_executed: {status: 429}
      lookup:
        url: %[1]s/transactions/{guid}
        absent: {status: 404, body_contains: NO_SUCH_TRANSACTION}
        every: 500ms
    branch: {url: %[1]s, timeout: 1s, max_processing: 1s}
routes:
  - {message_type: Transfer, partners: [acme], target: bank, path: /transfers}
`

// stage is everything that runs during the demo.
type stage struct {
	Options
	dir, url string
	bank     *samplebank.Bank
	// noGate says why nothing is scanned, or is blank.
	noGate string

	partner, application, operator principal
	fileDoors
	// stopped is closed when the hub has ended, and fault then says why.
	stopped chan struct{}
	fault   error
	closers []func()

	// failure is the first thing that went wrong in a scene. endPlay cancels the scenes' context.
	failure error
	endPlay context.CancelFunc
}

// principal is a partner, an application or an operator, signed in.
type principal struct {
	*client.Client
	token string
}

func (s *stage) open(ctx context.Context) error {
	bankURL, err := s.startBank()
	if err != nil {
		return err
	}
	yaml := fmt.Sprintf(settings, bankURL)
	if s.Clamd == "" {
		s.noGate = "ClamAV's clamd is not installed"
	} else if address, err := s.startClamd(ctx); err != nil {
		s.noGate = fmt.Sprintf("%s did not start (%v)", s.Clamd, err)
	} else {
		yaml += fmt.Sprintf("scan: {clamd: {address: %q}}\n", address)
	}
	if s.sftpAddress, err = freeAddress(anyPort); err != nil {
		return err
	}
	yaml += fmt.Sprintf("sftp: {listen: %q}\n", s.sftpAddress)
	// Without Env, no WAYBILL_* variable can point the demo at a real installation.
	sources := config.Sources{File: filepath.Join(s.dir, "waybill.yaml"), Data: filepath.Join(s.dir, "data"), Listen: s.address()}
	if err := os.WriteFile(sources.File, []byte(yaml), 0o600); err != nil {
		return err
	}
	cfg, err := config.Load(sources)
	if err != nil {
		return err
	}
	if err := s.startHub(ctx, cfg); err != nil {
		return err
	}
	err = cmp.Or(
		s.signIn(cfg, &s.partner, auth.Partner, partnerID),
		s.signIn(cfg, &s.application, auth.App, "shop"),
		s.signIn(cfg, &s.operator, auth.Operator, "you"))
	if err != nil {
		return err
	}
	return s.takeOnPartner(ctx, cfg.HostKeyFile())
}

// close stops the parts, the last one started first.
func (s *stage) close() error {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
	return s.fault
}

// address is the one that the other commands use by default, if they will get the chance.
func (s *stage) address() string {
	if s.Listen != "" || s.Exit {
		return cmp.Or(s.Listen, anyPort)
	}
	address, _ := freeAddress(usualAddress) // it is blank if that one is taken
	return cmp.Or(address, anyPort)
}

// freeAddress returns the address that a listener would get just now.
func freeAddress(address string) (string, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (s *stage) startBank() (url string, err error) {
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return "", err
	}
	s.bank = samplebank.New(samplebank.Options{OpeningBalance: openingBalance, Behave: misbehave})
	server, ended := &http.Server{Handler: s.bank, ReadHeaderTimeout: time.Minute}, make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	s.closers = append(s.closers, func() {
		_ = server.Close() // the bank has nothing to save
		<-ended
	})
	return "http://" + listener.Addr().String(), nil
}

func (s *stage) startHub(ctx context.Context, cfg config.Config) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	listening := make(chan string, 1)
	s.stopped = make(chan struct{})
	go func() {
		defer close(s.stopped)
		s.fault = app.Serve(running, cfg, app.NewLog(cfg.Log, s.Log), func(url string) { listening <- url })
	}()
	s.closers = append(s.closers, func() {
		s.bank.Close() // the hub would wait for the answers that the bank holds back
		stop()
		<-s.stopped
	})
	select {
	case s.url = <-listening:
		return nil
	case <-s.stopped:
		return errors.New("the hub did not start")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *stage) signIn(cfg config.Config, p *principal, kind auth.Kind, name string) (err error) {
	if p.token, err = auth.Mint(cfg, auth.Grant{Kind: kind, Name: name}); err != nil {
		return err
	}
	// The story tells of each try, so the client repeats nothing by itself.
	if p.Client, err = client.New(client.Options{URL: s.url, Token: p.token, Retries: -1, ResendFor: -1}); err != nil {
		return err
	}
	s.closers = append(s.closers, p.Close)
	return nil
}
