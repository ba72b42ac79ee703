package sftp_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pkg/sftp"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func (p *partner) create(path string) *sftp.File {
	p.t.Helper()
	file, err := p.Create(path)
	p.must(err)
	return file
}

func writeAt(file *sftp.File, content string, offset int) error {
	_, err := file.WriteAt([]byte(content), int64(offset))
	return err
}

func checksumOf(content, name string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(content)), name)
}

func TestUploads(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := startHub(t, site, "exchange: {max_body: 8MiB}")
		t.Run("each", func(t *testing.T) {
			h.subtests(t, brokenUploads)
			h.subtests(t, wholeUploads)
			h.subtests(t, waitingUploads)
		})
		testenv.Eventually(t, "the spool is empty", func() bool {
			left, _ := filepath.Glob(filepath.Join(site.Data, "spool", "*.body"))
			return len(left) == 0
		})
	})
}

var brokenUploads = map[string]func(*testing.T, *partner){
	"a dropped connection leaves no message": func(t *testing.T, p *partner) {
		dropped := p.at(p.hub.SFTPAddress)
		p.must(writeAt(dropped.create("/send/Order/a.csv"), large()[:2<<20], 0))
		p.must(writeAt(dropped.create("/send/Order/b.csv.part"), "half", 0))
		p.must(dropped.Close())
		p.hub.AwaitLog(t, 2, "msg=request", "code=broken", p.ID)
		p.refused(p.Rename("/send/Order/b.csv.part", "/send/Order/b.csv"), "does not exist")
		p.wantMessages(0)
	},
	"a session that ends on a living connection leaves no message": func(t *testing.T, p *partner) {
		ended := p.at(p.hub.SFTPAddress)
		p.must(writeAt(ended.create("/send/Order/a.csv"), "half", 0))
		p.must(ended.Client.Close())
		p.hub.AwaitLog(t, 1, "msg=request", "operation=upload", p.ID)
		p.wantMessages(0)
	},
	"a hole or an overlap is refused": func(_ *testing.T, p *partner) {
		holed := p.create("/send/Order/a.csv")
		p.must(writeAt(holed, "one", 0))
		p.must(writeAt(holed, "three", 6))
		p.refused(holed.Close(), "hole")
		twice := p.create("/send/Order/a.csv")
		p.must(writeAt(twice, "one", 0))
		p.refused(writeAt(twice, "two", 2), "overlap")
		p.refused(twice.Close(), "overlap")
		p.wantMessages(0)
	},
	"a close after a failed write counts for nothing": func(_ *testing.T, p *partner) {
		for _, offset := range []int{8 << 20, 1 << 50, math.MaxInt64} {
			file := p.create("/send/Order/a.csv")
			p.must(writeAt(file, "one", 0))
			p.refused(writeAt(file, "x", offset), "larger than the limit of 8388608 bytes")
			p.refused(writeAt(file, "two", 3), "larger than the limit")
			p.refused(file.Close(), "larger than the limit")
		}
		p.wantMessages(0)
	},
	"a failed draft does not bring an earlier one back": func(_ *testing.T, p *partner) {
		p.put("/send/Order/a.tmp", "yesterday")
		file := p.create("/send/Order/a.tmp")
		p.refused(writeAt(file, "x", 1<<40), "larger")
		p.refused(file.Close(), "larger")
		p.refused(p.Rename("/send/Order/a.tmp", "/send/Order/a.csv"), "does not exist")
	},
	"nothing is appended or resumed": func(_ *testing.T, p *partner) {
		_, err := p.OpenFile("/send/Order/a.csv", os.O_WRONLY|os.O_APPEND)
		p.refused(err, "cannot be resumed")
		for _, rest := range []string{"", "two"} {
			file, err := p.OpenFile("/send/Order/a.csv", os.O_WRONLY|os.O_CREATE)
			p.must(err)
			p.must(writeAt(file, rest, 4))
			p.refused(file.Close(), "cannot be resumed")
		}
		p.wantMessages(0)
	},
	"a file must have the size that was set": func(_ *testing.T, p *partner) {
		file := p.create("/send/Order/a.csv")
		p.must(writeAt(file, "one", 0))
		p.must(file.Truncate(7))
		p.refused(file.Close(), "7 bytes")
		p.wantMessages(0)
	},
	"a file is not read, renamed or kept while it is written": func(_ *testing.T, p *partner) {
		read := p.create("/send/Order/a.csv")
		_, err := read.ReadAt(make([]byte, 5), 0)
		p.refused(err, "cannot be read")
		p.refused(read.Close(), "cannot be read")

		removed := p.create("/send/Order/a.csv")
		_, err = p.Create("/send/Order/a.csv")
		p.refused(err, "still open")
		p.refused(p.Rename("/send/Order/a.csv", "/send/Order/b.csv"), "still open")
		p.must(p.Remove("/send/Order/a.csv"))
		p.refused(removed.Close(), "removed")
		p.wantMessages(0)
	},
	"nothing is written outside a type's folder": func(_ *testing.T, p *partner) {
		for _, path := range []string{"/a.csv", "/send/a.csv", "/send/Order/sub/a.csv", "/receive/a.csv", "/send/Order/../../../etc/a.csv"} {
			p.refused(p.Put(path, "x"), "/send/TYPE/NAME")
		}
		_, err := p.Open("../../etc/passwd")
		p.refused(err, "does not exist")
		p.refused(p.Symlink("/etc/passwd", "/send/Order/link"), "no links")
		p.refused(p.Mkdir("/send/Order/sub"), "cannot be made")
		p.wantMessages(0)
	},
	"an account's limits are told at open and at write": func(t *testing.T, p *partner) {
		p = p.hub.newPartner(t, `"types":["Order","urn:x/y"]`, `"maxBody":"10B"`, `"rate":"1/h"`)
		p.wantNames("/send", "Order", "urn:x%2Fy")
		_, err := p.Create("/send/Salary/a.csv")
		p.refused(err, typeRefusal)
		p.refused(p.Mkdir("/send/Salary"), typeRefusal)
		p.refused(writeAt(p.create("/send/Order/a.csv"), "12345678901", 0), "10 bytes")
		p.put("/send/urn:x%2Fy/a.csv", "1")
		_, err = p.Create("/send/Order/b.csv")
		p.refused(err, "1/h")
		if got := p.wantMessages(1)[0].MessageType; got != "urn:x/y" {
			t.Errorf("the type is %q", got)
		}
	},
}

var wholeUploads = map[string]func(*testing.T, *partner){
	"the second half may come first": func(t *testing.T, p *partner) {
		file, half := p.create("/send/Order/a.json"), len(large())/2
		p.must(writeAt(file, large()[half:], half))
		p.must(writeAt(file, large()[:half], 0))
		p.must(file.Close())
		if p.stored(p.wantMessages(1)[0].MessageID).Want(200).Body != large() {
			t.Error("the message differs")
		}
	},
	"a file comes in while another goes out": func(t *testing.T, p *partner) {
		p.publish("out.csv", large())
		both, sent := p.Connect(t, p.hub.SFTPAddress, sftp.UseConcurrentWrites(true)), make(chan error)
		go func() { sent <- both.Put("/send/Order/in.json", large()) }()
		got, err := both.Get("/receive/out.csv")
		p.must(errors.Join(err, <-sent))
		if got != large() || p.stored(p.wantMessages(1)[0].MessageID).Body != large() {
			t.Error("one of them differs")
		}
	},
	"a draft counts once it is renamed": func(t *testing.T, p *partner) {
		p.must(p.MkdirAll("/send/Order"))
		p.must(p.Mkdir("/send"))
		p.put("/send/Order/a.csv.filepart", "one")
		p.put("/send/Order/.b.csv", "two")
		p.wantNames("/send/Order", ".b.csv", "a.csv.filepart")
		p.wantMessages(0)
		p.must(p.Remove("/send/Order/.b.csv"))
		p.must(p.PosixRename("/send/Order/a.csv.filepart", "/send/Order/a.csv"))
		p.must(p.Chtimes("/send/Order/a.csv", time.Now(), time.Now()))
		if found, err := p.Stat("/send/Order/a.csv"); err != nil || found.Size() != 3 {
			t.Errorf("after the rename: %v, %v", found, err)
		}
		p.refused(p.Truncate("/send/Order/a.csv", 1), "cannot be changed")
		p.refused(p.Remove("/send/Order/a.csv"), "taken as a message")
		p.wantNames("/send/Order")
		if receipt := p.wantMessages(1)[0]; receipt.FileName != "a.csv" || p.stored(receipt.MessageID).Header.Get("Content-Type") != "text/csv" {
			t.Errorf("the message: %+v", receipt)
		}
	},
	"a name stays text": func(t *testing.T, p *partner) {
		names := [][2]string{
			{`..\..\boot.ini`, "boot.ini"}, {"a\x1b[2J\n.csv", "a[2J.csv"}, {"CON", "CON"}, {"M\xfcller.csv", "Müller.csv"}, {`<b>"&'.csv`, `<b>"&'.csv`},
			{strings.Repeat("é", 150) + ".csv", strings.Repeat("é", 125) + ".csv"}, {strings.Repeat("<", 255), strings.Repeat("<", 255)},
		}
		for _, name := range names {
			p.put("/send/Order/"+name[0], "x")
			if got := p.receipts()[0].FileName; got != name[1] {
				t.Errorf("%q became %q", name[0], got)
			}
		}
		p.put("/send/Order/CON", "a name that is taken overwrites nothing")
		p.wantMessages(len(names) + 1)
		if strings.Contains(p.hub.Log(), "\x1b") {
			t.Error("a control character has reached the log")
		}
	},
}

var waitingUploads = map[string]func(*testing.T, *partner){
	"a checksum after its file lets it run": func(t *testing.T, p *partner) {
		content := p.ID + ",100\n"
		p.put("/send/Transfer/pay.csv", content)
		p.put("/send/Transfer/pay.csv.sha256", checksumOf("another", "pay.csv"))
		receipt := p.wantMessages(1)[0]
		if served := p.stored(receipt.MessageID); !receipt.Waiting || served.Status == 200 || p.hub.runs(content) > 0 {
			t.Errorf("without its checksum: %+v, %s", receipt, served)
		}
		p.put("/send/Transfer/pay.csv.sha256", checksumOf(content, "pay.csv"))
		if p.awaitReply("pay.csv").Waiting || p.hub.runs(content) != 1 {
			t.Errorf("it ran %d times", p.hub.runs(content))
		}
		p.wantMessages(1)
	},
	"a checksum before its file lets only the whole one run": func(t *testing.T, p *partner) {
		content := p.ID + ",100\n"
		p.put("/send/Transfer/pay.csv.sha256", checksumOf(content, "pay.csv"))
		p.wantNames("/send/Transfer")
		p.put("/send/Transfer/pay.csv", content[:len(content)-2])
		p.put("/send/Transfer/pay.csv", content)
		p.awaitReply("pay.csv")
		if half := p.wantMessages(2)[1]; !half.Waiting || p.hub.runs(p.ID) != 1 {
			t.Errorf("%d ran, and the half is %+v", p.hub.runs(p.ID), half)
		}
	},
	"a rename proves nothing": func(t *testing.T, p *partner) {
		p.put("/send/Transfer/pay.part", `{"amount":10`)
		p.must(p.Rename("/send/Transfer/pay.part", "/send/Transfer/pay.json"))
		if receipt := p.wantMessages(1)[0]; !receipt.Waiting {
			t.Errorf("half a document is %+v", receipt)
		}
	},
	"a route may trust the close": func(_ *testing.T, p *partner) {
		p.put("/send/Trusted/pay.csv", "acme,100\n")
		p.awaitReply("pay.csv")
	},
}
