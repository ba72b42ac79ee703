package load

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/check"
)

const (
	receiveFolder = "/receive/"
	// fetchWidth is how many files a partner fetches at once.
	fetchWidth = 3
	listEvery  = 200 * time.Millisecond
)

// statementStory publishes files under a name that others have too, so that an rm can meet the wrong one.
func (l *Load) statementStory(d dice) {
	partner, name := d.filePartner(), fmt.Sprintf("statement-%d.csv", d.IntN(3))
	for range 1 + d.IntN(3) {
		l.insist(l.statement(d, partner, name))
	}
}

func (l *Load) statement(d dice, partner, name string) request {
	r := l.publish(partner, d.id(), d.content(l.size(d), false))
	r.header["Content-Disposition"] = "attachment; filename=" + name
	return r
}

// followFiles fetches and confirms a partner's replies and statements. What is refused is in the next listing.
func (l *Load) followFiles(partner string, d dice) {
	var jobs [fetchWidth]*job
	for i := range jobs {
		jobs[i] = l.newJob(partner)
		defer jobs[i].hangUp()
	}
	for sleep(l.following, listEvery) {
		listed := jobs[0].step(check.Op{Kind: check.Browse}, http.StatusOK, func(c *hubtest.SFTPClient, a *answer) (err error) {
			a.Listed, err = names(c, receiveFolder)
			return err
		}).Listed
		var lanes []func()
		for first, j := range jobs {
			d := newDice(d.Uint64(), 0)
			lanes = append(lanes, func() {
				for i := first; i < len(listed) && l.following.Err() == nil; i += fetchWidth {
					j.receive(d, listed[i])
				}
			})
		}
		together(lanes...)
	}
}

// receive downloads a file, at once or in two parts, and confirms it. It also removes what it has not
// read to the end, and repeats an rm as if the answer had been lost. Neither may confirm an unread file.
func (j *job) receive(d dice, name string) {
	var got download
	if d.percent(50) {
		if j.read(name, &got, 1+d.IntN(99)); d.percent(50) {
			j.remove(name, "")
		}
		if d.percent(50) {
			j.hangUp()
		}
	}
	whole := j.retry(func() answer { return j.read(name, &got, 100) }, func(a *answer) bool { return a.Got != "" || a.final() }).Got
	if whole == "" {
		return
	}
	if d.percent(20) {
		j.hangUp()
	}
	j.retry(func() answer { return j.remove(name, whole) }, (*answer).final)
	if d.percent(30) {
		j.remove(name, whole)
	}
}

// download is what a job has read of a file.
type download struct {
	of   fs.FileInfo
	body []byte
}

// read goes on with a download up to that percentage of the file. It starts again if the name has become another file's.
func (j *job) read(name string, got *download, percent int) answer {
	return j.step(check.Op{Kind: check.Fetch, Name: name}, http.StatusOK, func(c *hubtest.SFTPClient, a *answer) (err error) {
		open, err := c.Open(receiveFolder + name)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, open.Close()) }()
		now, err := open.Stat()
		if err != nil {
			return err
		}
		if got.of == nil || got.of.Size() != now.Size() || !got.of.ModTime().Equal(now.ModTime()) {
			*got = download{of: now}
		}
		from := int64(len(got.body))
		part := make([]byte, now.Size()*int64(percent)/100-from)
		if _, err := io.ReadFull(io.NewSectionReader(open, from, int64(len(part))), part); err != nil {
			return err
		}
		if got.body = append(got.body, part...); percent == 100 {
			a.Got, a.Resumed = bank.Digest(got.body), from > 0
		}
		return nil
	})
}

// remove confirms by name. Meant is the digest of what the job has downloaded under it, if anything.
func (j *job) remove(name string, meant check.Digest) answer {
	return j.step(check.Op{Kind: check.Remove, Name: name, Sent: meant}, http.StatusNoContent, func(c *hubtest.SFTPClient, _ *answer) error {
		return c.Remove(receiveFolder + name)
	})
}
