package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
)

// timeLimit bounds the whole play, which takes a few seconds on an idle machine.
const timeLimit = 90 * time.Second

// Options say how to run the demo.
type Options struct {
	// Exit ends the demo after the flows. Otherwise it stays up until its context ends.
	Exit bool
	// Listen, if set, is the hub's address.
	Listen string
	// Clamd is the path of ClamAV's daemon, or blank to leave the gate out.
	Clamd string
	// Out gets the story, and Log the hub's errors.
	Out, Log io.Writer
}

// Run plays the demo, and leaves no file or process behind.
func Run(ctx context.Context, options Options) (err error) {
	dir, err := os.MkdirTemp("", "waybill-demo-")
	if err != nil {
		return err
	}
	s := &stage{Options: options, dir: dir}
	defer func() { err = errors.Join(err, s.close(), os.RemoveAll(dir)) }()
	playing, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	s.endPlay = cancel
	if err := s.open(playing); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	fmt.Fprintf(s.Out, "Waybill is running at %s, with a sample bank behind it.\nIts data is in a temporary folder, which goes when the demo ends.\n", s.url)
	for i, scene := range []struct {
		title string
		play  func(context.Context)
	}{
		{"A partner sends an order", s.upload},
		{"The malware gate", s.gate},
		{"An application publishes an invoice", s.publish},
		{"A transfer times out at a bank that debits every request it gets", s.transfer},
		{"A route takes a partner's file to the bank, and the answer back", s.route},
		{"The same by SFTP, for a partner that has no developer", s.routeBySFTP},
	} {
		fmt.Fprintf(s.Out, "\n%d. %s\n", i+1, scene.title)
		scene.play(playing)
		if s.failure != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("the demo failed in part %d: %w", i+1, s.failure))
		}
	}
	fmt.Fprintln(s.Out, "\nEvery result above was checked.")
	if s.Exit {
		return nil
	}
	s.leaveWork(playing)
	if s.failure != nil {
		return cmp.Or(ctx.Err(), s.failure)
	}
	s.invite()
	select {
	case <-ctx.Done():
	case <-s.stopped:
	}
	return nil
}

// tell prints a step of the story, unless a step before it has failed.
func (s *stage) tell(format string, args ...any) {
	if s.failure == nil {
		fmt.Fprintf(s.Out, "   "+format+"\n", args...)
	}
}

// check keeps the first error, and ends the play. The rest of the scene then fails
// at once and tells nothing, so a scene can be written as the story that it is.
func (s *stage) check(errs ...error) {
	s.failure = cmp.Or(s.failure, cmp.Or(errs...))
	if s.failure != nil {
		s.endPlay()
	}
}

// expect returns an error if a result is not the promised one.
func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %v, and should be %v", what, got, want)
	}
	return nil
}

// await asks until done reports true or an error.
func await(ctx context.Context, what string, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if !backoff.Sleep(ctx, 50*time.Millisecond) {
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		}
	}
}
