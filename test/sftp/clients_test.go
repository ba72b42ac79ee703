package sftp_test

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// large is more than any client has under way at once.
var large = sync.OnceValue(func() string { return document("large", 6<<20) })

func TestRealClientsSendAndReceive(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := startHub(t, site, "")
		eachProgram(t, func(t *testing.T, program program) {
			p := h.newPartner(t, `"types":["Transfer","Order"]`)
			v, content := p.visit(h.SFTPAddress), document(p.ID, 1200<<10)

			v.run(program.put(v, v.write("pay.json", content), "/send/Transfer/pay.json"))
			if receipt := p.awaitReply("pay.json"); p.stored(receipt.MessageID).Want(200).Body != content || h.runs(content) != 1 {
				t.Errorf("the file was changed, or ran %d times", h.runs(content))
			}
			v.run(program.put(v, v.write("empty.csv", ""), "/send/Order/empty.csv"))
			if receipt := p.wantMessages(2)[0]; receipt.FileName != "empty.csv" || receipt.Size != 0 {
				t.Errorf("the empty file became %+v", receipt)
			}
			if output, err := v.try(program.put(v, "pay.json", "/send/Salary/pay.json")); err == nil || !strings.Contains(output, program.refusal) {
				t.Errorf("a type that is not allowed: %v\n%s", err, output)
			}

			p.publish("statement.csv", content)
			v.run(program.get(v, "statement.csv", "/receive/statement.csv"))
			v.wantFile("statement.csv", content)
			if program.remove != nil {
				v.run(program.remove(v, "/receive/statement.csv"))
			} else {
				p.must(p.Remove("/receive/statement.csv"))
			}
			if names, err := p.Names("/receive"); err != nil || slices.Contains(names, "statement.csv") {
				t.Errorf("after its removal /receive has %q (%v)", names, err)
			}
		})
	})
}

func TestNoHalfFileOfARealClientReachesABackend(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h, whole := startHub(t, site, ""), site.WriteFile("large.json", []byte(large()))
		eachProgram(t, func(t *testing.T, program program) {
			p := h.newPartner(t)
			breakOff := func(name string, how func(*process, *testenv.Proxy)) {
				remote := "/send/Transfer/" + name
				running, proxy := p.stalled(testenv.Requests, func(v *visit) []string { return program.put(v, whole, remote) })
				how(running, proxy)
				_ = running.Wait() // Some exit with 0 all the same.
				h.AwaitLog(t, 1, "msg=request", "operation=upload", p.ID, remote)
			}
			breakOff("cut.json", func(running *process, proxy *testenv.Proxy) {
				proxy.Refuse()
				_ = running.kill() // or it would try again
			})
			breakOff("killed.json", func(running *process, proxy *testenv.Proxy) {
				p.must(running.kill())
				proxy.Heal()
			})
			p.wantMessages(0)

			breakOff("interrupted.json", func(running *process, proxy *testenv.Proxy) {
				p.must(running.Process.Signal(os.Interrupt))
				proxy.Heal()
			})
			if program.closesWhenInterrupted {
				p.wantMessages(1)
			}
			// Every client closes a file that it has taken up while it was still being written.
			v := p.visit(h.SFTPAddress)
			v.run(program.put(v, v.write("early.json", large()[:100<<10]), "/send/Transfer/early.json"))

			p.put("/send/Transfer/last.json", document(p.ID, 0))
			p.awaitReply("last.json")
			halves := p.receipts()[1:]
			if len(halves) == 0 || slices.ContainsFunc(halves, func(r wire.Receipt) bool { return !r.Waiting || r.Route != nil }) || h.runs(`"large"`) > 0 {
				t.Errorf("half a file ran %d times, or does not wait: %+v", h.runs(`"large"`), halves)
			}
		})
	})
}

func TestADownloadThatARealClientBreaksOffCannotBeConfirmed(t *testing.T) {
	t.Parallel()
	h := startHub(t, hubtest.NewSite(t, hubtest.Embedded), "")
	content := strings.Repeat(large(), 2) // Some read further ahead than they write.
	eachProgram(t, func(t *testing.T, program program) {
		p := h.newPartner(t)
		p.publish("large.csv", content)
		signals := []os.Signal{os.Kill, os.Interrupt}
		if program.asksForAll {
			signals = signals[:1]
		}
		for i, signal := range signals {
			running, proxy := p.stalled(testenv.Answers, func(v *visit) []string { return program.get(v, "large.csv", "/receive/large.csv") })
			p.must(running.Process.Signal(signal))
			proxy.Heal()
			_ = running.Wait() // Some exit with 0 all the same.
			h.AwaitLog(t, i+1, "msg=request", "operation=download", p.ID)
			p.refused(p.Remove("/receive/large.csv"), notCollected)
		}
	})
}

func TestClientsThatSynchroniseOrResume(t *testing.T) {
	t.Parallel()
	h := startHub(t, hubtest.NewSite(t, hubtest.Embedded), "")
	h.subtests(t, map[string]func(*testing.T, *partner){
		"skip no new file of the same name and size": func(t *testing.T, p *partner) {
			v := p.visit(h.SFTPAddress)
			p.must(os.Mkdir(v.path("out"), 0o700))
			p.put("/send/Order/daily.csv", "day 0")
			for i, argv := range [][]string{
				v.rclone("copy", "out", ":sftp:/send/Order"),
				v.rclone("copy", "--size-only", "out", ":sftp:/send/Order"),
				v.rclone("copyto", "--update", "out/daily.csv", ":sftp:/send/Order/daily.csv"),
				v.lftp("mirror -R --only-newer out /send/Order"),
				v.lftp("put -c out/daily.csv -o /send/Order/daily.csv"),
				v.lftp("set xfer:use-temp-file yes; put out/daily.csv -o /send/Order/daily.csv"),
				v.curl("/send/Order/daily.csv", "-C", "-", "-T", "out/daily.csv"),
			} {
				content := "day " + string(rune('1'+i))
				v.write("out/daily.csv", content)
				v.run(argv)
				if got := p.stored(p.wantMessages(i + 2)[0].MessageID).Body; got != content {
					t.Errorf("%q sent %q", argv, got)
				}
			}
		},
		"lftp begins again after a cut": func(t *testing.T, p *partner) {
			p.put("/send/Order/daily.json", large()+" yesterday's was longer")
			running, proxy := p.stalled(testenv.Requests, func(v *visit) []string {
				return v.lftp("put " + v.write("daily.json", large()) + " -o /send/Order/daily.json")
			})
			proxy.Cut()
			proxy.Heal()
			if err := running.Wait(); err != nil || p.stored(p.wantMessages(2)[0].MessageID).Body != large() {
				t.Errorf("the file did not arrive whole: %v\n%s", err, &running.output)
			}
		},
		"an upload is not resumed": func(t *testing.T, p *partner) {
			v := p.visit(h.SFTPAddress)
			p.put("/send/Order/a.csv.part", "one,")
			output, err := v.try(v.sftp("reput " + v.write("a.csv", "one,two") + " /send/Order/a.csv.part"))
			if err == nil || !strings.Contains(output, "cannot be resumed") {
				t.Errorf("reput: %v\n%s", err, output)
			}
			p.wantMessages(0)
		},
		"a download is resumed": func(t *testing.T, p *partner) {
			v := p.visit(h.SFTPAddress)
			p.publish("a.csv", large())
			v.run(v.sftp("reget /receive/a.csv "+v.write("a.csv", large()[:1_000_001]), "rm /receive/a.csv"))
			v.wantFile("a.csv", large())
		},
		"rclone moves the messages and copies the receipts": func(t *testing.T, p *partner) {
			v := p.visit(h.SFTPAddress)
			p.publish("a.csv", "one")
			p.publish("empty.csv", "")
			p.put("/send/Order/order.csv", "1")
			v.run(v.rclone("move", ":sftp:/receive", "in"))
			v.wantFile("in/a.csv", "one")
			p.wantNames("/receive")
			v.run(v.rclone("copy", ":sftp:/receipts", "receipts"))
			if copied, err := os.ReadDir(v.path("receipts")); err != nil || len(copied) != 1 {
				t.Errorf("the receipts: %v, %v", copied, err)
			}
		},
		"lftp confirms an empty file at its next visit": func(_ *testing.T, p *partner) {
			v := p.visit(h.SFTPAddress)
			p.publish("a.csv", "")
			v.run(v.lftp("get /receive/a.csv"))
			v.run(v.lftp("rm /receive/a.csv"))
		},
		"lftp mirrors and confirms": func(_ *testing.T, p *partner) {
			v := p.visit(h.SFTPAddress)
			p.publish("a.csv", large())
			v.run(v.lftp("mirror --Remove-source-files /receive in"))
			v.wantFile("in/a.csv", large())
			p.wantNames("/receive")
		},
	})
}
