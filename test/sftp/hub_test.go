package sftp_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestAFileIsScannedRunsOnceAndItsReplyIsConfirmed(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := startHub(t, site, fmt.Sprintf("scan: {clamd: {address: %q}}", testenv.SharedClamd(t).Address))
		p := h.newPartner(t)
		v, transfer := p.visit(h.SFTPAddress), `{"account":"acme","amount":100}`
		v.write("infected.json", document(testenv.MalwareMarker, 0))
		v.run(v.sftp("cd /send/Transfer", "put infected.json", "put "+v.write("pay.json", transfer)))
		first := p.awaitReply("pay.json")
		v.run(v.sftp("cd /send/Transfer", "put pay.json pay.json.part", "rename pay.json.part pay.json"))

		reply := "/receive/" + string(first.Route.ReplyMessageID) + ".json"
		v.run(v.sftp("get "+reply+" reply.json", "rm "+reply))
		v.wantFile("reply.json", fmt.Sprintf(`{"booked":%d}`, len(transfer)))
		p.wantNames("/receive")

		testenv.Eventually(t, "the threat is found", func() bool { return p.wantMessages(2)[1].ScanStatus == "THREATS_FOUND" })
		if again := p.wantMessages(2)[0]; again.MessageID != first.MessageID || again.RepeatedAt.IsZero() || again.ScanStatus != "NO_THREATS_FOUND" {
			t.Errorf("sent again, it is %+v", again)
		}
		if h.runs(transfer) != 1 || h.runs(testenv.MalwareMarker) != 0 {
			t.Errorf("the transfer ran %d times, and the infected file %d times", h.runs(transfer), h.runs(testenv.MalwareMarker))
		}
		metrics := h.Admin().Get("/metrics").Want(200).Body
		if !strings.Contains(metrics, `waybill_sftp_request_duration_seconds_count{code="ok",operation="upload"} 3`) || !strings.Contains(metrics, "\nwaybill_sftp_connections ") {
			t.Error("the metrics do not count three uploads")
		}
	})
}

func TestEachStepMayGoToAnotherNode(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Cluster)
	h := startHub(t, site, "")
	one := h.newPartner(t)
	two := one.at(site.Start().SFTPAddress)

	content := one.ID + ",100\n"
	one.put("/send/Transfer/pay.csv.part", content)
	two.must(two.Rename("/send/Transfer/pay.csv.part", "/send/Transfer/pay.csv"))
	if found, err := one.Stat("/send/Transfer/pay.csv"); err != nil || found.Size() != int64(len(content)) {
		t.Errorf("the other node shows %v, %v", found, err)
	}
	one.put("/send/Transfer/pay.csv.sha256", checksumOf(content, "pay.csv"))
	reply := "/receive/" + string(two.awaitReply("pay.csv").Route.ReplyMessageID) + ".json"
	two.put("/send/Transfer/pay.csv", content)

	one.refused(one.Remove(reply), notCollected)
	two.wantContent(reply, fmt.Sprintf(`{"booked":%d}`, len(content)))
	one.must(one.Remove(reply))
	two.wantNames("/receive")
	two.wantMessages(1)

	h.ChangePartner(t, "accounts/disable", one.ID)
	_ = two.SSH.Wait() // The other node ends it.
	if h.runs(content) != 1 {
		t.Errorf("it ran %d times", h.runs(content))
	}
}

func TestAnEncryptedHubWritesNoFileInClear(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		p := startHub(t, site, fmt.Sprintf("encryption: {key_files: [%q]}", site.NewKeyFile("hub.key"))).newPartner(t)
		nothingInClear := func(when string) {
			_ = filepath.WalkDir(site.Data, func(path string, _ fs.DirEntry, _ error) error {
				if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(strings.Repeat("0", 50))) {
					t.Errorf("%s, %s is in clear", when, path)
				}
				return nil
			})
		}
		file, half := p.create("/send/Order/a.json.part"), len(large())/2
		p.must(writeAt(file, large()[half:], half))
		p.must(writeAt(file, large()[:half-1], 0))
		if held, _ := filepath.Glob(filepath.Join(site.Data, "spool", "*.body")); len(held) != 2 {
			t.Errorf("the two halves are in %q", held)
		}
		nothingInClear("while it is written")
		p.must(writeAt(file, large()[half-1:half], half-1))
		p.must(file.Close())
		nothingInClear("as a draft")
		p.must(p.Rename("/send/Order/a.json.part", "/send/Order/a.json"))
		if p.stored(p.wantMessages(1)[0].MessageID).Want(200).Body != large() {
			t.Error("the message differs")
		}

		p.publish("b.csv", large())
		download := p.open("/receive/b.csv")
		p.wantPart(download, large(), len(large())-100_000, len(large()))
		p.wantPart(download, large(), 70_000, 200_000)
		nothingInClear("as messages")
	})
}

func TestADrainFinishesATransferAndKeepsDraftsAndTheHostKey(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	h := startHub(t, site, "")
	p := h.newPartner(t)
	idle, file := p.at(h.SFTPAddress), p.create("/send/Order/a.csv")
	p.put("/send/Order/b.part", "a draft")
	p.must(writeAt(file, "one,", 0))

	h.Signal(syscall.SIGTERM)
	_ = idle.SSH.Wait()
	_, err := p.Create("/send/Order/late.csv")
	p.refused(err, "shutting down")
	p.must(writeAt(file, "two", 4))
	p.must(file.Close())
	if code := h.Wait(); code != 0 || strings.Contains(h.Log(), "outlasted") {
		t.Errorf("the node ended with %d, or waited for a client that had finished", code)
	}

	h.Start()
	p = p.at(h.SFTPAddress) // It knows the key of the first start.
	p.must(p.Rename("/send/Order/b.part", "/send/Order/b.csv"))
	if got := p.stored(p.wantMessages(2)[1].MessageID).Body; got != "one,two" {
		t.Errorf("the file is %q", got)
	}
	if key, err := os.Stat(filepath.Join(site.Data, "sftp_host.key")); err != nil || key.Mode().Perm() != 0o600 {
		t.Errorf("the host key: %v, %v", key, err)
	}
	if report := site.Run("doctor"); !strings.Contains(report.Stdout, ssh.FingerprintSHA256(p.HostKey)) {
		t.Errorf("doctor does not show the fingerprint: %s", report)
	}
}

func TestAFullSpoolIsToldAtWriteAndIsFreedAgain(t *testing.T) {
	t.Parallel()
	p := startHub(t, hubtest.NewSite(t, hubtest.Embedded), "exchange: {max_body: 3MiB, spool_quota: 4MiB}").newPartner(t)
	content, first := large()[:2<<20], p.create("/send/Order/a.csv")
	p.must(writeAt(first, content, 0))
	p.refused(p.Put("/send/Order/b.csv", content), "try again shortly")
	p.must(first.Close())
	p.wantMessages(1)
	p.put("/send/Order/b.csv", content)
}

func TestSHA1AndChaCha20NeedTheSwitchAndTheSwitchARestart(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Embedded)
	if output, err := exec.Command(testenv.Program(t, "ssh-keygen"), "-q", "-t", "rsa", "-b", "2048", "-N", "", "-f", filepath.Join(site.Dir, "host_rsa")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	const config = `sftp: {listen: "127.0.0.1:0", host_key_file: host_rsa, legacy_algorithms: %t}`
	p := (&hub{Node: site.Configure(config, false).Start()}).newPartner(t)
	signing := p.addRSAKey()
	oldHostKey, onlyChaCha := p.SSHConfig(), p.SSHConfig()
	oldHostKey.HostKeyAlgorithms, onlyChaCha.Ciphers = []string{ssh.KeyAlgoRSA}, []string{ssh.CipherChaCha20Poly1305}
	dial := func(config *ssh.ClientConfig) error {
		client, err := hubtest.DialSFTP(p.hub.SFTPAddress, config)
		if err == nil {
			_ = client.Close()
		}
		return err
	}
	p.must(p.signIn(p.ID, signing(ssh.KeyAlgoRSASHA256)))
	p.refused(p.signIn(p.ID, signing(ssh.KeyAlgoRSA)), "")
	p.refused(dial(oldHostKey), "no common algorithm")
	p.refused(dial(onlyChaCha), "no common algorithm")
	p.hub.AwaitLog(t, 2, "a sign-in was refused", "sftp.legacy_algorithms", "no common algorithm")

	site.Configure(config, true)
	if line, _ := p.hub.TryReload(); !strings.Contains(line, "restart") || !strings.Contains(line, "sftp") {
		t.Errorf("the reload logged: %s", line)
	}
	p.hub.Restart()
	p.must(p.signIn(p.ID, signing(ssh.KeyAlgoRSA)))
	p.must(dial(oldHostKey))
	p.must(dial(onlyChaCha))

	for config, want := range map[string]string{
		fmt.Sprintf(`sftp: {listen: %q}`, p.hub.SFTPAddress):         "sftp.listen: ",
		`sftp: {listen: "127.0.0.1:0", host_key_file: host_rsa.pub}`: "no private key",
	} {
		other := hubtest.NewSite(t, hubtest.Embedded).Configure("%s", config)
		other.WriteFile("host_rsa.pub", ssh.MarshalAuthorizedKey(p.HostKey))
		if result := other.Run("serve", "--listen", "127.0.0.1:0"); result.ExitCode == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: %s", config, result)
		}
	}
}
