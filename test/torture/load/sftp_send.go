package load

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/torture/check"
)

var errDropped = errors.New("the client hung up on purpose")

// temporaryNames are those that clients use, for a name and something random.
var temporaryNames = []string{"%s.%08x.part", "%s.%08x.partial", "%s.%08x.filepart", "%s.%08x.tmp", ".%s.%08x"}

// sftpStory sends one file until it is acknowledged, often after a try that is cut in the
// middle. A file that is no document has its checksum before it or after it, or now and then none.
func (l *Load) sftpStory(d dice) {
	f := l.nextFile(d)
	j := l.newJob(f.partner)
	defer j.hangUp()
	renames := d.percent(40)
	steps := []func() answer{func() answer { return j.send(d, f, renames) }}
	for d.percent(40) {
		half := f.spoilt(d, []check.Cut{check.Halved, check.Halved, check.Dropped}[d.IntN(3)])
		steps = slices.Insert(steps, 0, func() answer { return j.send(d, half, renames) })
	}
	if f.format == csv && d.percent(90) {
		steps = slices.Insert(steps, d.IntN(len(steps)+1), func() answer { return j.vouch(f) })
	}
	for _, step := range steps {
		if l.retry(step, isPlayed); d.percent(30) {
			j.hangUp()
		}
	}
	if d.percent(35) {
		j.lookBack(d, f)
	}
	if len(f.body) < 4096 && d.percent(70) {
		l.sftp.mu.Lock()
		defer l.sftp.mu.Unlock()
		l.sftp.idle = append(l.sftp.idle, f)
	}
}

func isStored(a *answer) bool { return a.Status == http.StatusCreated }

// isPlayed reports a step that has done what it was for. A dropped file is never stored.
func isPlayed(a *answer) bool { return isStored(a) || a.Cut == check.Dropped }

// nextFile often takes a name that has been used, and sometimes its bytes too.
func (l *Load) nextFile(d dice) file {
	messageType := RoutedType
	if d.percent(25) {
		messageType = "Order"
	}
	f := d.newFile(d.filePartner(), messageType, formats[d.IntN(len(formats))])
	l.sftp.mu.Lock()
	if idle := l.sftp.idle; len(idle) > 0 && d.percent(60) {
		at := d.IntN(len(idle))
		f = idle[at]
		l.sftp.idle = slices.Delete(idle, at, at+1)
	}
	l.sftp.mu.Unlock()
	if f.anew = f.body != nil && d.percent(35); f.anew {
		return f
	}
	return f.filled(d, l.size(d), d.percent(12))
}

func (f file) path(name string) string { return path.Join("/send", f.messageType, name) }

// send makes one try. Like a script that heeds no errors, it renames even what it has cut.
func (j *job) send(d dice, f file, renames bool) answer {
	if !renames {
		return j.write(f.op(check.Put), f.path(f.name), f.body)
	}
	draft := f.path(fmt.Sprintf(temporaryNames[d.IntN(len(temporaryNames))], f.name, d.Uint32()))
	if a := j.write(f.op(check.Draft), draft, f.body); !isStored(&a) && f.cut == "" {
		return a
	}
	if d.percent(40) {
		j.hangUp()
	}
	// A rename whose answer was lost may have taken the draft. The job then sends the file again.
	return j.retry(func() answer {
		return j.step(f.op(check.Rename), http.StatusCreated, func(c *hubtest.SFTPClient, _ *answer) error { return c.Rename(draft, f.path(f.name)) })
	}, (*answer).final)
}

func (j *job) vouch(f file) answer {
	op := f.op(check.Checksum)
	return j.write(op, f.path(f.name+".sha256"), fmt.Appendf(nil, "%s  %s\n", op.Sent, f.name))
}

func (j *job) write(op check.Op, path string, body []byte) answer {
	return j.step(op, http.StatusCreated, func(c *hubtest.SFTPClient, _ *answer) error {
		if op.Cut != check.Dropped {
			return c.Put(path, string(body))
		}
		open, err := c.Create(path)
		if err == nil {
			_, err = open.Write(body)
		}
		return errors.Join(err, errDropped)
	})
}

// lookBack reads the latest receipts of a name, which tell the ids. An application then asks for
// each message, waiting or not, and an operator erases some, racing the scanner and the route.
func (j *job) lookBack(d dice, f file) {
	const latest = 3
	var receipts []string
	j.step(check.Op{Kind: check.Receipts}, http.StatusOK, func(c *hubtest.SFTPClient, _ *answer) (err error) {
		receipts, err = names(c, "/receipts")
		return err
	})
	receipts = slices.DeleteFunc(receipts, func(name string) bool { return !strings.HasPrefix(name, f.name+".") })
	for _, name := range receipts[:min(len(receipts), latest)] {
		id := strings.TrimSuffix(strings.TrimPrefix(name, f.name+"."), ".json")
		j.step(check.Op{Kind: check.Receipt, ID: id}, http.StatusOK, func(c *hubtest.SFTPClient, a *answer) error {
			text, err := c.Get("/receipts/" + name)
			if err == nil {
				a.body = []byte(text)
			}
			return err
		})
		if d.percent(35) {
			j.insist(j.order(check.Erase, id, "/messages/"+id+"/erase", `{"reason":"sent by mistake"}`))
		}
		j.once(j.collect(id))
	}
}
