package doctor

import (
	"slices"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/test/testenv"
)

func TestACertificateIsJudgedByItsDates(t *testing.T) {
	pki := testenv.Certificates(t)
	valid := pki.ServerTLS().Certificates[0].Leaf
	for _, c := range []struct {
		now  time.Time
		want Status
	}{
		{valid.NotBefore.Add(-time.Minute), Failed},
		{valid.NotAfter.Add(-time.Minute), Warning},
		{valid.NotAfter.Add(time.Minute), Failed},
	} {
		if got := certificate(config.Certificate{Key: "tls", CertFile: pki.ServerCertFile, KeyFile: pki.ServerKeyFile}, c.now); got[0].Status != c.want {
			t.Errorf("at %s got %v, want %s", c.now, got, c.want)
		}
	}
}

func TestEachRiskySettingHasOneWarning(t *testing.T) {
	for want, change := range map[string]func(*config.Config, *config.Target){
		"":                                      func(*config.Config, *config.Target) {},
		"admin_listen":                          func(c *config.Config, _ *config.Target) { c.AdminListen = ":9090" },
		"listen":                                func(c *config.Config, _ *config.Target) { c.Listen = ":8080" },
		"sftp.legacy_algorithms":                func(c *config.Config, _ *config.Target) { c.SFTP = &config.SFTP{LegacyAlgorithms: true} },
		"scan":                                  func(c *config.Config, _ *config.Target) { c.Scan.Enabled = false },
		"storage":                               func(c *config.Config, _ *config.Target) { c.Database.URL = "postgres://" },
		"exchange.housekeeping":                 func(c *config.Config, _ *config.Target) { c.Exchange.Housekeeping = false },
		"relay.targets.bank.lookup":             func(_ *config.Config, t *config.Target) { t.Lookup = nil },
		"relay.targets.bank.lookup.absent":      func(_ *config.Config, t *config.Target) { t.Lookup.Absent[0].BodyContains = "" },
		"relay.targets.bank.reprocess_every":    func(_ *config.Config, t *config.Target) { t.ReprocessEvery = config.Day },
		"relay.targets.bank.url":                func(_ *config.Config, t *config.Target) { t.URLs = append(t.URLs, "http://bank.example") },
		"relay.targets.bank.lookup.url":         func(_ *config.Config, t *config.Target) { t.Lookup.URL = "http://bank.example/{guid}" },
		"relay.targets.bank.lookup.pending_url": func(_ *config.Config, t *config.Target) { t.Lookup.PendingURL = "http://bank.example/{answer.id}" },
		"relay.targets.bank.oauth2.token_url":   func(_ *config.Config, t *config.Target) { t.OAuth2.TokenURL = "http://id.example" },
		"relay.targets.bank.not_executed":       func(_ *config.Config, t *config.Target) { t.NotExecuted = nil },
		"relay.targets.bank.reversal.url":       func(_ *config.Config, t *config.Target) { t.Reversal.URL = "http://bank.example" },
		"relay.targets.bank.reversal.confirmed": func(_ *config.Config, t *config.Target) { t.Reversal.Confirmed[0].Status[0] = 404 },
	} {
		cfg, target := config.Default(), config.NewTarget("bank", "http://[::1]:9000")
		cfg.Scan.Enabled, target.Lookup = true, &config.Lookup{Absent: config.Match{{Status: []int{404}, BodyContains: "NO_SUCH"}}}
		target.OAuth2, target.NotExecuted = new(config.OAuth2), config.Match{{Status: []int{401}}}
		target.Reversal = &config.Reversal{Confirmed: config.Match{{Status: []int{200}}}}
		change(&cfg, &target)
		cfg.Relay.Targets = map[string]config.Target{"bank": target}
		got := risks(cfg)
		if want == "" && len(got) > 0 || want != "" && !slices.EqualFunc(got, []string{want}, func(f Finding, part string) bool { return f.Part == part && f.Advice != "" }) {
			t.Errorf("want a warning about %q, got %v", want, got)
		}
	}
}
