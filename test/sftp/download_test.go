package sftp_test

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"testing"

	"github.com/pkg/sftp"

	"github.com/waybill/waybill/test/hubtest"
)

const notCollected = "not been downloaded"

func (p *partner) open(path string) *sftp.File {
	p.t.Helper()
	file, err := p.Open(path)
	p.must(err)
	return file
}

// read returns the bytes from one offset up to another.
func read(file *sftp.File, from, to int) (string, error) {
	part := make([]byte, to-from)
	n, err := file.ReadAt(part, int64(from))
	return string(part[:n]), err
}

func (p *partner) wantPart(file *sftp.File, content string, from, to int) {
	p.t.Helper()
	if got, err := read(file, from, to); err != nil || got != content[from:to] {
		p.t.Errorf("the bytes %d to %d differ (%v)", from, to, err)
	}
}

func TestDownloads(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) { startHub(t, site, "").subtests(t, downloads) })
}

var downloads = map[string]func(*testing.T, *partner){
	"a repeated remove does not confirm a newer file": func(_ *testing.T, p *partner) {
		p.publish("a.csv", "old")
		nameless := p.publish("", "nameless")
		p.publish("a.csv", "newer")
		p.wantNames("/receive", "a.csv", nameless+".csv")
		p.refused(p.Remove("/receive/a.csv"), notCollected)
		p.wantContent("/receive/a.csv", "old")
		p.must(p.Remove("/receive/a.csv"))
		p.refused(p.Remove("/receive/a.csv"), notCollected)
		p.wantContent("/receive/a.csv", "newer")
		p.wantContent("/receive/"+nameless+".csv", "nameless")
	},
	"only a read without gaps to the end counts": func(t *testing.T, p *partner) {
		content := document("gaps", 300<<10)
		end := len(content)
		p.publish("a.csv", content)
		for _, parts := range [][][2]int{{}, {{0, end - 1}}, {{end - 10, end}, {0, 10}}, {{end, end}}} {
			file := p.open("/receive/a.csv")
			for _, part := range parts {
				p.wantPart(file, content, part[0], part[1])
			}
			p.must(file.Close())
			p.refused(p.Remove("/receive/a.csv"), notCollected)
		}
		file := p.open("/receive/a.csv")
		p.wantPart(file, content, 200<<10, end)
		p.wantPart(file, content, 0, 100<<10)
		p.wantPart(file, content, 100<<10, 200<<10)
		if _, err := read(file, end, end+1); !errors.Is(err, io.EOF) {
			t.Errorf("beyond the end: %v", err)
		}
		p.must(file.Close())
		p.must(p.Remove("/receive/a.csv"))
	},
	"a read that is never closed does not count": func(t *testing.T, p *partner) {
		p.publish("a.csv", "one")
		dropped := p.at(p.hub.SFTPAddress)
		p.wantPart(dropped.open("/receive/a.csv"), "one", 0, 3)
		p.must(dropped.Close())
		p.hub.AwaitLog(t, 1, "msg=request", "code=broken", p.ID)
		p.refused(p.Remove("/receive/a.csv"), notCollected)
	},
	"a file may be removed before it is closed": func(t *testing.T, p *partner) {
		p.publish("a.csv", "one")
		p.publish("a.csv", "second")
		file := p.open("/receive/a.csv")
		p.wantPart(file, "one", 0, 3)
		p.must(p.Remove("/receive/a.csv"))
		p.refused(p.Remove("/receive/a.csv"), notCollected)
		if found, err := p.Stat("/receive/a.csv"); err != nil || found.Size() != 6 {
			t.Errorf("the next of that name: %v, %v", found, err)
		}
		p.must(file.Close())
	},
	"an erasure ends a download, and no byte follows it": func(t *testing.T, p *partner) {
		content := document("erased", 200<<10)
		id := p.publish("a.csv", content)
		file := p.open("/receive/a.csv")
		p.wantPart(file, content, 0, 1000)
		if result := p.hub.Operate("messages", "erase", id, "--reason", "sent to the wrong partner"); result.ExitCode != 0 {
			t.Fatal(result)
		}
		p.hub.AwaitLog(t, 1, "a download was broken off", id, "erased") // although its client asks for nothing
		if got, err := read(file, 1000, 2000); got != "" || err == nil || errors.Is(err, io.EOF) {
			t.Errorf("after the erasure came %d bytes (%v)", len(got), err)
		}
		p.wantNames("/receive")
	},
	"another partner's files are not there": func(t *testing.T, p *partner) {
		id := p.publish("", "secret")
		p.put("/send/Order/a.csv", "secret")
		p.put("/send/Order/a.tmp", "secret")
		other := p.hub.newPartner(t)
		for _, path := range []string{"/receive/" + id + ".csv", "/receipts/" + string(p.wantMessages(1)[0].MessageID) + ".json", "/send/Order/a.csv", "/send/Order/a.tmp"} {
			_, err := p.Stat(path)
			p.must(err)
			_, err = other.Stat(path)
			other.refused(err, "does not exist")
		}
		other.wantNames("/receive")
		other.wantNames("/receipts")
	},
}

func TestALongListingHasEachNameOnce(t *testing.T) {
	t.Parallel()
	p := startHub(t, hubtest.NewSite(t, hubtest.Embedded), "").newPartner(t)
	const names = 20
	var want []string
	for i := range 520 { // more than a page
		name := strconv.Itoa(i%names) + ".csv"
		if i == 519 {
			name = "last.csv"
		}
		if p.publish(name, "x"); !slices.Contains(want, name) {
			want = append(want, name)
		}
	}
	p.wantNames("/receive", want...)
}
