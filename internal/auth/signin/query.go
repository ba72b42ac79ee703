package signin

import "context"

// Query answers a client that asks whether a public key would do, before it proves that it
// holds the private one. That is no sign-in: no use is noted, and the Brake is not applied,
// since an honest client asks about every key that it has.
func (s Service) Query(ctx context.Context, proof Proof) error {
	known, err := s.facts(ctx)
	if err != nil {
		return &Error{Cause: err}
	}
	_, err = known.byCredential(&proof)
	return err
}
