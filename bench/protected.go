package main

import (
	"path/filepath"
	"strings"

	"github.com/waybill/waybill/test/testenv"
)

// encryptingWaybill is freshWaybill with encryption on.
func (b *bench) encryptingWaybill(db database) func(testenv.TB) *server {
	return func(t testenv.TB) *server {
		at := b.newSite(t, db)
		at.env = append(at.env, "WAYBILL_ENCRYPTION_KEY_FILES="+testenv.KeyFile(t, filepath.Join(tempDir(t), "store.key")))
		return b.startWaybill(t, at)
	}
}

// withAPIKey gives the application an account at a running hub, and returns a
// bench in which it signs in with that account's key.
func (b *bench) withAPIKey(t testenv.TB, s *server) *bench {
	output := func(args ...string) string {
		text, err := b.waybill(s.site, args...).Output()
		check(t, err)
		return strings.TrimSpace(string(text))
	}
	asOperator := []string{"--url", "http://" + s.address, "--token", b.operatorToken()}
	output(append([]string{"apps", "add", "bench"}, asOperator...)...)
	keyed := *b
	keyed.app = bearer(output(append([]string{"credentials", "add", "--app", "bench", "--api-key"}, asOperator...)...))
	return &keyed
}
