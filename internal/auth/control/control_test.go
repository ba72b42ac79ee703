package control_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
)

// switchStore answers a read with what held at its start, however long it takes.
type switchStore struct {
	control.Store
	mu       sync.Mutex
	switches control.Switches
	reads    int
	delay    time.Duration
	fault    error
}

func (s *switchStore) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *switchStore) SwitchesGet(ctx context.Context) (control.Switches, error) {
	s.mu.Lock()
	s.reads++
	switches, delay, fault := s.switches, s.delay, s.fault
	s.mu.Unlock()
	select {
	case <-time.After(delay):
		return switches, fault
	case <-ctx.Done():
		return control.Switches{}, ctx.Err()
	}
}

func (s *switchStore) PausePut(_ context.Context, entry audit.Entry) error {
	s.change(func() {
		s.switches.Pauses = append(slices.Clone(s.switches.Pauses), control.Pause{Target: entry.Subject})
	})
	return nil
}

func wantPaused(t *testing.T, service *control.Service, want bool) {
	t.Helper()
	if got, err := service.Paused(t.Context(), "bank"); got != want || err != nil {
		t.Errorf("paused is %t, %v; want %t", got, err, want)
	}
}

func pause(t *testing.T, service *control.Service) {
	t.Helper()
	if err := service.Pause(t.Context(), "bank", audit.Intent{}); err != nil {
		t.Fatal(err)
	}
}

func TestWhenAChangeReturnsEveryNodeObeysIt(t *testing.T) {
	for _, delay := range []time.Duration{0, 500 * time.Millisecond, 1500 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			store := &switchStore{delay: delay}
			here, there := control.New(store, true), control.New(store, true)
			go wantPaused(t, there, false) // a read from before the change, which may end after it
			synctest.Wait()
			pause(t, here)
			wantPaused(t, there, true)
			wantPaused(t, here, true)
		})
	}
}

func TestASlowReadDoesNotUndoANewerOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &switchStore{delay: 100 * time.Millisecond}
		service := control.New(store, false)
		go wantPaused(t, service, true) // it ends after the pause, with the older switches
		time.Sleep(time.Millisecond)
		store.change(func() { store.delay = 0 })
		pause(t, service)
		time.Sleep(200 * time.Millisecond)
		wantPaused(t, service, true)
	})
}

func TestAViewOlderThanASecondIsNeverUsed(t *testing.T) {
	for name, breakDown := range map[string]func(*switchStore){
		"a store that fails": func(s *switchStore) { s.fault = errors.New("refused") },
		"a store that hangs": func(s *switchStore) { s.delay = time.Hour },
	} {
		synctest.Test(t, func(t *testing.T) {
			store := &switchStore{}
			service := control.New(store, true)
			wantPaused(t, service, false)
			store.change(func() { breakDown(store) })
			wantPaused(t, service, false)
			time.Sleep(time.Second)
			if _, err := service.View(t.Context()); err == nil {
				t.Errorf("%s: an old view was given out", name)
			}
			store.change(func() { store.fault, store.delay = nil, 0 })
			wantPaused(t, service, false)
		})
	}
}

func TestWaitingRequestsShareOneRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &switchStore{delay: 100 * time.Millisecond}
		service := control.New(store, true)
		gone, hangUp := context.WithCancel(t.Context())
		go func() { _, _ = service.View(gone) }() // nobody is left to hear
		synctest.Wait()
		hangUp() // the request that began the read takes nobody with it
		var requests sync.WaitGroup
		for range 100 {
			requests.Go(func() { wantPaused(t, service, false) })
		}
		if requests.Wait(); store.reads != 1 {
			t.Errorf("%d reads", store.reads)
		}
	})
}
