package cli_test

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

func TestSendAndPublishSayWhatBecameOfAFile(t *testing.T) {
	t.Parallel()
	node, _ := withBank(t, `
relay: {targets: {bank: {url: %q, timeout: 60s}}}
routes:
  - {message_type: pain.001, partners: [acme], target: bank, path: /transfers}
  - {message_type: pain.008, partners: [globex], target: bank, path: /transfers}`)
	site := node.Site
	for name, content := range map[string]string{"nov.csv": "rent;900", "dec.csv": "rent;900", "nov.bak": "rent;900", "other.csv": "rent;950"} {
		site.WriteFile(name, []byte(content))
	}
	send := func(args ...string) hubtest.Result {
		return node.RunAs(site.Token("--partner", "acme"), append([]string{"send"}, args...)...)
	}
	commands := map[string]func(args ...string) hubtest.Result{
		"send": func(args ...string) hubtest.Result { return send(append(args, "--type", "Payment")...) },
		"publish": func(args ...string) hubtest.Result {
			return node.RunAs(site.Token("--app", "shop"), append([]string{"publish", "--partner", "acme", "--topic", "rents", "--type", "Payment"}, args...)...)
		},
	}
	for name, run := range commands {
		t.Run(name, func(t *testing.T) {
			first := run("nov.csv", "--reference", "nov")
			equal(t, "the first one's notes", first.Stderr, "")
			equal(t, "a repeat's id", ends(t, run("nov.bak", "--reference", "nov"), 0, "first sent at 20"), first.Stdout)
			ends(t, run("dec.csv", "--reference", "dec"), 5, "first sent at 20", "--reference", "--key")

			keyed := ends(t, run("dec.csv", "--reference", "dec", "--key", "dec"), 0)
			equal(t, "a key makes a new message", keyed != first.Stdout, true)
			ends(t, run("dec.csv", "--reference", "dec", "--key", "dec", "--json"), 0, strings.TrimSpace(keyed), `"storedAt"`)
			ends(t, run("other.csv", "--key", "dec"), 5, "another file", "--key")
		})
	}
	t.Run("a key names one message", func(t *testing.T) {
		ends(t, commands["send"]("nov.csv", "dec.csv", "--key", "k"), 2, "one file")
		ends(t, commands["send"]("nov.csv", "--key", " "), 2, "blank")
		ends(t, commands["send"]("nov.csv", "--key", "k", "--id", hubtest.NewID()), 2, "one of them")
	})
	t.Run("no route took it", func(t *testing.T) {
		ends(t, send("nov.csv", "--type", "PAIN.001", "--wait", "1m"), 0, "no route took it", `"pain.001"`)
		result := send("nov.csv", "--type", "PAIN.008", "--wait", "1m")
		ends(t, result, 0, "no route took it")
		equal(t, "another partner's route is named", strings.Contains(result.Stderr, "pain.008"), false)
	})
}

func TestSendWorksWithAnEarlierRelease(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	node := site.As(hubtest.Releases[0]).Start()
	site.WriteFile("nov.csv", []byte("rent;900"))
	token := node.Site.Token("--partner", "acme")
	send := func(args ...string) hubtest.Result {
		return node.RunAs(token, append([]string{"send", "nov.csv", "--type", "Payment"}, args...)...)
	}
	released := ends(t, send(), 0)
	node.Site = site // the hub stays the old one, and the commands are today's
	equal(t, "the derived id", ends(t, send("--wait", "1m"), 0, "no route took it"), released)
	equal(t, "the keyed id", ends(t, send("--key", "nov"), 0), "f0f7f44d-ef11-8bfc-8099-d93d767b35e1\n")
}
