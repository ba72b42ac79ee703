package load

import (
	"net/http"

	"github.com/waybill/waybill/test/torture/check"
)

// These are a script's steps with files. They need a hub without faults, and return when they are done.

// CloseHalfAFile closes the first part of a CSV file for the route, as if that were all.
func (l *Load) CloseHalfAFile() {
	d := l.scriptDice()
	j := l.newJob(d.filePartner())
	defer j.hangUp()
	half := d.newFile(j.partner, RoutedType, csv).filled(d, 200, false).spoilt(d, check.Halved)
	l.retry(func() answer { return j.send(d, half, false) }, isStored)
}

// WriteWatched writes a file for the first of the Services, and waits until it is told as sent.
func (l *Load) WriteWatched() {
	d, w := l.scriptDice(), l.watched[0]
	l.writeWatched(w, d.newFile(w.partner, RoutedType, csv).filled(d, 200, false), false)
}

// RemoveWhatAnotherHasRead publishes a file, downloads it unrecorded, and has its
// partner remove it by SFTP. It reports whether that was taken.
func (l *Load) RemoveWhatAnotherHasRead() bool {
	const name = "statement.csv"
	d := l.scriptDice()
	j := l.newJob(d.filePartner())
	defer j.hangUp()
	published := l.insist(l.statement(d, j.partner, name))
	(&reader{Load: l}).ask(l.download(j.partner, published.ID))
	return l.retry(func() answer { return j.remove(name, "") }, (*answer).final).Status == http.StatusNoContent
}
