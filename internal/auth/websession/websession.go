package websession

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"
)

// DefaultLimits let a session last a working day, but not a lunch break.
var DefaultLimits = Limits{Idle: 30 * time.Minute, Total: 12 * time.Hour, PerPartner: 100}

// notesPerIdle is how often a use is written down within Limits.Idle, so that most requests only read.
const notesPerIdle = 30

// Service begins, finds and ends sessions. It is safe for concurrent use.
type Service struct {
	store  Store
	limits Limits
}

// New returns a service.
func New(store Store, limits Limits) *Service { return &Service{store, limits} }

// Session is a sign-in to one partner's mailbox.
type Session struct {
	Partner string
	// Proof is the binary form of a signin.Proof. It held when the session began, and may not hold now.
	Proof []byte

	id   ID
	idle time.Duration
}

// Begin stores a session for a proof that has just signed in.
func (s *Service) Begin(ctx context.Context, partner string, proof []byte) (Secret, error) {
	secret := Secret(rand.Text())
	row := Row{ID: secret.id(), Partner: partner, Proof: secret.cipher().Seal(nil, nil, proof, []byte(partner))}
	if err := s.store.WebSessionInsert(ctx, row, s.limits); err != nil {
		return "", fmt.Errorf("store a session: %w", err)
	}
	return secret, nil
}

// Find returns a secret's session, or ErrEnded. That does not count as a use.
func (s *Service) Find(ctx context.Context, secret Secret) (Session, error) {
	row, idle, err := s.store.WebSessionGet(ctx, secret.id(), s.limits)
	if err != nil {
		return Session{}, err
	}
	proof, err := secret.cipher().Open(nil, nil, row.Proof, []byte(row.Partner))
	if err != nil {
		return Session{}, fmt.Errorf("%w: its row is damaged: %w", ErrEnded, err)
	}
	return Session{Partner: row.Partner, Proof: proof, id: row.ID, idle: idle}, nil
}

// Use starts the idle time of a session that has just been found anew.
func (s *Service) Use(ctx context.Context, session Session) error {
	if session.idle < s.limits.Idle/notesPerIdle {
		return nil
	}
	return s.store.WebSessionUse(ctx, session.id)
}

// End ends a session on every node, also for a copy of its secret. A repeat does no harm.
func (s *Service) End(ctx context.Context, secret Secret) error {
	return s.store.WebSessionDelete(ctx, secret.id())
}
