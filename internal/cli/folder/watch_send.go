package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
)

// maxDoubts is how often the oldest file fails before another is tried, to see whose fault it is.
const maxDoubts = 3

// fileError is the fault of one file, which holds up no other.
type fileError struct{ error }

func (e fileError) Unwrap() error { return e.error }

// sendAll takes the files in turn. It ends at a fault of the hub, so that they keep their order.
func (w *Watcher) sendAll(ctx context.Context, due []*watched) error {
	for i, f := range due {
		err := w.handle(ctx, f)
		if blameFor(err) == unclear {
			err = w.tryAnother(ctx, f, due[i+1:], err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tryAnother finds out whether a failure is the file's own, as when a proxy hangs up on a large
// one: it is if the hub takes another. The others take turns, since the next may be as bad.
func (w *Watcher) tryAnother(ctx context.Context, f *watched, others []*watched, fault error) error {
	if f.failures > 0 {
		w.postpone(f, fault)
		return nil
	}
	if f.doubts++; f.doubts < maxDoubts {
		return fault
	}
	tries, uploads := w.tries, w.uploads
	for i := 0; i < len(others) && w.tries == tries; i++ { // some may turn out to need no upload
		if err := w.handle(ctx, others[(f.doubts-maxDoubts+i)%len(others)]); err != nil && !isHubError(err) {
			return err
		}
	}
	if w.uploads == uploads {
		return fault
	}
	w.postpone(f, fault)
	return nil
}

// handle sends and moves one file. It returns only the faults that may hold up others.
func (w *Watcher) handle(ctx context.Context, f *watched) error {
	if f.done || !f.isDue() {
		return nil
	}
	err := w.checkInPlace()
	if err == nil {
		err = w.process(ctx, f)
	}
	_, own := errors.AsType[fileError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errChanged), own && errors.Is(err, fs.ErrNotExist):
		return nil // the next listing shows what became of it
	case own:
		w.postpone(f, err)
		return nil
	}
	return err
}

func (w *Watcher) postpone(f *watched, fault error) {
	if f.postpone(w.pace) {
		what := "sent"
		if f.sent {
			what = "moved, though it was sent"
		}
		w.Report(Report{Kind: Postponed, File: w.path(f.name), Detail: fmt.Sprintf("it is not %s, and is tried again later: %v", what, fault)})
	}
}

func (w *Watcher) path(name string) string { return filepath.Join(w.Dir, name) }

func (w *Watcher) process(ctx context.Context, f *watched) error {
	record, err := w.sendOnce(ctx, f)
	if record == nil {
		return err
	}
	if !f.sent {
		f.sent, f.retry = true, retry{}
	}
	if w.MoveTo == "" {
		f.done = true
	} else if w.unfinished == nil {
		return w.move(ctx, f, record)
	}
	return nil
}

// sendOnce returns the file's record if the hub has the file, by this call or an earlier one.
func (w *Watcher) sendOnce(ctx context.Context, f *watched) (*sentFile, error) {
	file, err := openPlain(w.path(f.name))
	if err != nil {
		return nil, fileError{err}
	}
	defer file.close()
	if file.stamp != f.stamp {
		return nil, errChanged
	}
	record, err := w.recordOf(ctx, f.name, file)
	if err != nil || record.stage != sending {
		return record, err
	}
	w.tries++
	stored, err := w.Send(ctx, record.id, f.name, file.reader(ctx))
	if _, unread := errors.AsType[*readError](err); unread || blameFor(hubError{err}) == theMessage {
		return nil, fileError{err}
	} else if w.uploads == 0 && hasCode(err, wire.ProblemForbidden) {
		return nil, &StartError{err} // only an upload shows whether its type is allowed
	} else if err != nil {
		return nil, hubError{err}
	}
	w.uploads++
	w.admitted = true
	record.sha256 = stored.SHA256
	report := Report{Kind: Sent, ID: record.id, File: w.path(f.name), Content: &Content{stored.Size, stored.SHA256}}
	if err := w.tell(report, func() error { return w.records.markSent(record) }); err != nil {
		return nil, err
	}
	return record, nil
}

// recordOf returns a file's record. A new file gets one, with a random id, before the hub hears
// of it. So every later try has the same id, and the hub makes one message of them all.
func (w *Watcher) recordOf(ctx context.Context, name string, file *plainFile) (*sentFile, error) {
	found := &sentFile{id: client.NewMessageID(), name: name, stage: sending, stamp: file.stamp, origin: file.origin, folder: w.folder}
	known, err := w.records.like(found)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(known, func(k sentFile) bool { return k.isUntouched(found) })
	if i >= 0 {
		found.sha256 = known[i].sha256
	} else {
		content, err := file.content(ctx)
		if err != nil {
			return nil, fileError{err}
		}
		found.sha256 = content.SHA256
		i = slices.IndexFunc(known, func(k sentFile) bool { return k.isSame(found) })
		// Its writer may not have synced it. After a power cut it would then be another file, and
		// a second message. Where a reader may not sync, as on Windows, nothing can be done.
		_ = file.file.Sync()
	}
	if i >= 0 {
		earlier := &known[i]
		if found.id = earlier.id; earlier.stage != sending {
			found.stage = sent
		}
		if *found == *earlier {
			return found, nil
		}
		if found.stage == sent && earlier.name != name {
			w.Report(Report{Kind: Skipped, ID: found.id, File: w.path(name), Detail: "it was sent already, as " + earlier.name})
		}
	}
	if err := w.records.put(found); err != nil {
		return nil, err
	}
	return found, nil
}
