package upgrade

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

// script uses every command of the first release that ends by itself, on a hub that fill has filled.
func (h *hub) script() []command {
	h.node.Site.WriteFile("findings.csv", []byte("guid;outcome;status;code\nunknown;done;200;'0000\n"))
	h.node.Site.WriteFile("new.json", []byte(`{"amount":8}`))
	const id = "0b9f6c1e-5d0a-4c57-9a43-6f2f0c7d8e11"
	var script []command
	add := func(as holder, lines ...string) {
		for _, line := range lines {
			script = append(script, command{as, line + " --json"})
		}
	}
	add(operator, "ledger list", "ledger list --state UNKNOWN --target bank --since 1h --limit 1", "ledger show plain --body",
		"ledger show settled", "ledger show missing", "ledger resolve --dry-run", "ledger purge --dry-run",
		"ledger settle --file findings.csv --reason journal", "ledger settle plain --failed --reason wrong",
		"ledger reprocess --dry-run", "ledger reprocess failed", "ledger cancel failed --reason paid",
		"ledger pause bank --reason night", "ledger resume bank", "outbox status", "outbox drop steady --reason useless", "outbox retry steady",
		"messages list", "messages list --direction outbound --partner globex", "messages show "+h.left.waitingRouted,
		"messages rescan "+h.left.scanFailed, "messages release "+h.left.scanFailed+" --reason checked", "messages release "+h.left.threat+" --reason no",
		"token revoke --app gone", "audit", "audit --subject held")
	add(acme, "send new.json --type Transfer --id "+id+" --wait 2m", "send order.xml --type Order --id "+id,
		"poll --all", "poll --topic invoices --dir incoming", "get "+h.left.parked+" --ack --output parked.pdf", "ledger list")
	add(erp, "publish new.json --partner globex --type Note --topic notes", "get "+id+" --output got.json", "get "+h.left.threat+" --output threat", "events")
	add(revoked, "poll")
	add(holder{}, "backup tuesday", "doctor")
	return script
}

// outline is what a program relies on: exit codes, JSON members with their types, and metrics with their labels.
type outline map[string]bool

func (o outline) addJSON(path string, value any) {
	o[fmt.Sprintf("%s: %T", path, value)] = true
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			o.addJSON(path+"."+name, member)
		}
	case []any:
		for _, item := range value {
			o.addJSON(path+"[]", item)
		}
	}
}

func (o outline) wantAll(t *testing.T, who string, want outline) {
	t.Helper()
	for _, item := range slices.Sorted(maps.Keys(want)) {
		if !o[item] {
			t.Errorf("%s lacks %s", who, item)
		}
	}
}

var (
	sample = regexp.MustCompile(`(?m)^((?:waybill|jeap)_\w+)(\{.*\})? `)
	label  = regexp.MustCompile(`[{,](\w+)="`)
)

// play has a release fill a hub, serves that with one binary, and runs the script with another.
func play(t *testing.T, release, server, client hubtest.Release) outline {
	site := hubtest.NewSite(t, hubtest.Embedded)
	h := newHub(t, site.As(release))
	h.fill()
	h.node.Kill()
	h.scanner.Heal()
	h.node = site.As(server).Start()
	h.await(receipt(h.left.pendingRouted), "replyMessageId")
	h.do(call("plain", "bank/book", jsonType, "{}"))

	found := outline{}
	for _, path := range []string{adminAPI + "/overview", "/readyz", "/healthz", "/actuator/health", "/actuator/info"} {
		found.addJSON("GET "+path+" ", decode(h.do(get(operator, path)).Want(http.StatusOK).Body))
	}
	for i, c := range h.script() {
		runner := client
		if c.as == (holder{}) { // it opens the store itself
			runner = server
		}
		result := h.run(site.As(runner), c)
		name := fmt.Sprintf("command %d (%s) ", i, strings.Join(strings.Fields(c.line)[:2], " "))
		name = anyID.ReplaceAllString(name, "ID")
		found[fmt.Sprint(name, "exit code ", result.ExitCode)] = true
		if whole, isObject := decode(result.Stdout).(map[string]any); isObject {
			found.addJSON(name, whole)
			continue
		}
		for _, line := range jsonLines(result.Stdout) {
			found.addJSON(name, line)
		}
	}
	// Tables may gain columns, but a script that counts them must find each in its place.
	for _, line := range []string{"messages list", "messages list --direction outbound"} {
		header, _, _ := strings.Cut(succeeded(t, h.run(site.As(client), command{operator, line})), "\n")
		for i, column := range strings.Fields(header) {
			found[fmt.Sprintf("%s: column %d %s", line, i+1, column)] = true
		}
	}
	for _, metric := range sample.FindAllStringSubmatch(h.do(get(operator, "/metrics")).Body, -1) {
		var labels []string
		for _, pair := range label.FindAllStringSubmatch(metric[2], -1) {
			labels = append(labels, pair[1])
		}
		found[fmt.Sprint("the metric ", metric[1], labels)] = true
	}
	return found
}

var anyID = regexp.MustCompile(`[0-9a-f-]{36}`)

func TestAReleasesProgramsKeepWorking(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, _ *hubtest.Site, release hubtest.Release) {
		const thisTree = ""
		want := play(t, release, release, release)
		play(t, release, thisTree, release).wantAll(t, "the release's commands with the new hub: the result", want)
		play(t, release, thisTree, thisTree).wantAll(t, "the new commands: the result", want)
	}, hubtest.Embedded)
}

var (
	helpFlag    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
)

// addCommands walks the help below a command.
func (o outline) addCommands(t *testing.T, site *hubtest.Site, words ...string) {
	help, name := succeeded(t, site.Run(append(words, "--help")...)), strings.Join(append([]string{"waybill"}, words...), " ")
	o[name] = true
	for _, flag := range helpFlag.FindAllStringSubmatch(help, -1) {
		o[name+" "+flag[2]], o[strings.TrimSpace(name+" "+flag[1])] = true, true
	}
	for _, below := range helpCommand.FindAllStringSubmatch(help, -1) {
		o.addCommands(t, site, slices.Concat(words, below[1:])...)
	}
}

// addAPI notes each route's parameters, and each schema's members and choices.
func (o outline) addAPI(node *hubtest.Node) {
	type parameter struct {
		Name string
		Ref  string `json:"$ref"`
	}
	type schema struct {
		Enum       []any
		Properties map[string]struct{ Enum []any }
	}
	document := hubtest.JSON[struct {
		Paths      map[string]map[string]struct{ Parameters []parameter }
		Components struct {
			Parameters map[string]parameter
			Schemas    map[string]schema
		}
	}](node.With("").Get("/openapi.json").Want(http.StatusOK))
	for path, operations := range document.Paths {
		for method, operation := range operations {
			o[method+" "+path] = true
			for _, p := range operation.Parameters {
				o[method+" "+path+" "+p.Name+document.Components.Parameters[p.Ref[strings.LastIndex(p.Ref, "/")+1:]].Name] = true
			}
		}
	}
	for name, s := range document.Components.Schemas {
		for _, choice := range s.Enum {
			o[fmt.Sprint("the choice ", name, "=", choice)] = true
		}
		for member, property := range s.Properties {
			o["the member "+name+"."+member] = true
			for _, choice := range property.Enum {
				o[fmt.Sprint("the choice ", name, ".", member, "=", choice)] = true
			}
		}
	}
}

func TestAReleasesPublicNamesRemain(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, site *hubtest.Site, release hubtest.Release) {
		names := func(site *hubtest.Site) outline {
			node, found := site.Start(), outline{}
			defer node.Kill()
			found.addAPI(node)
			found.addCommands(t, site)
			return found
		}
		want := names(site.As(release))
		want.wantAll(t, "the reading of the release's names", outline{
			"waybill ledger settle --attempt": true, "waybill get -o": true, "get /api/partner/v4/messages lastMessageId": true,
		})
		names(site).wantAll(t, "this tree", want)
	}, hubtest.Embedded)
}
