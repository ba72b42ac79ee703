package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/lib/durable"
	"github.com/waybill/waybill/internal/lib/filename"
)

// A message is downloaded to a part, recorded as placing, and renamed. After a crash the part says
// whether that rename happened. The file could not say so, as its consumer may have taken it.

func (in *Inbox) partsDir() string { return filepath.Join(in.state.dir, "received.parts") }

func (in *Inbox) partPath(id wire.MessageID) string {
	return filepath.Join(in.partsDir(), string(id)+".part")
}

func (in *Inbox) path(name string) string { return filepath.Join(in.Dir, name) }

// save downloads a message and gives it a name, unless the hub no longer serves it.
func (in *Inbox) save(ctx context.Context, o *offer, known received) (isSaved bool, _ error) {
	download := client.Download{ID: o.ID}
	if o.Outbound {
		download.Partner = o.Partner
	}
	message, err := in.Hub().DownloadFile(ctx, download, in.partPath(o.ID))
	_, refused := errors.AsType[*client.ResponseError](err)
	switch {
	case client.IsGone(err):
		return false, in.skip(o, known, gone, "an operator has erased it")
	case hasCode(err, wire.ProblemNotFound):
		return false, in.skip(o, known, gone, "the hub no longer has it: it has expired")
	case client.AwaitsScan(err):
		return false, in.skip(o, known, held, "the gate holds it again; it is collected if it is let through")
	case hasCode(err, wire.ProblemBlocked):
		return false, in.revoke(ctx, o, known)
	case errors.Is(err, client.ErrDigestMismatch):
		return false, fileError{err}
	case refused || client.IsTransient(err):
		return false, hubError{err}
	case err != nil:
		return false, err
	}
	content := Content{message.Size, message.SHA256}
	if known.fate == saved && known.Content == content {
		if known.repeats(o) {
			return true, os.Remove(in.partPath(o.ID))
		}
		// It may be next month's rent or a repaired payload, and the hub does not say which.
		in.Report(o.report(Repeated, fmt.Sprintf("the same id and bytes came on %s; the hub has announced them anew, so they are saved again",
			time.Unix(known.at, 0).UTC().Format(time.DateOnly))))
	}
	if o.Outbound {
		if _, err := in.keepPending(o); err != nil { // until it is confirmed
			return false, err
		}
	}
	record := o.record(placing)
	record.Content = content
	name := cmp.Or(portable(cmp.Or(o.FileName, message.FileName)), string(o.ID)+filename.Extension(message.ContentType))
	if err := in.place(record, name); err != nil {
		return false, err
	}
	return true, in.finishPlacing(record)
}

// place gives the part the first of its names that is free.
func (in *Inbox) place(record *received, best string) error {
	for n := 0; ; n++ {
		name := alternative(best, record.id, n)
		if taken, err := in.isTaken(name); err != nil {
			return err
		} else if taken {
			continue
		}
		record.name = name
		if err := in.records.put(record); err != nil {
			return err
		}
		err := renameNew(in.partPath(record.id), in.path(name))
		if isBadName(err) && best != string(record.id) {
			// This file system is stricter than most, as one that encrypts names is.
			return in.place(record, string(record.id))
		}
		if isOtherDisk(err) {
			return &StartError{fmt.Errorf("%s and %s must be on one file system, so that a file appears whole", in.state.dir, in.Dir)}
		}
		if !errors.Is(err, fs.ErrExist) {
			in.names[folded(name)] = name
			return err
		}
	}
}

func (in *Inbox) finishPlacing(record *received) error {
	// The rename is durable only when both of its ends are.
	if err := cmp.Or(in.state.sync(in.Dir), in.state.sync(in.partsDir())); err != nil {
		return err
	}
	record.fate = saved
	report := Report{Kind: Saved, ID: record.id, File: in.path(record.name), Partner: record.partner, Type: record.kind, Content: &record.Content}
	return in.tell(report, func() error { return in.records.put(record) })
}

// recoverFiles ends a placing that was cut short, and removes what was left of downloads.
func (in *Inbox) recoverFiles() error {
	if err := os.Mkdir(in.partsDir(), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := in.state.sync(in.state.dir); err != nil {
		return err
	}
	begun, err := in.records.where(`fate = 'placing'`)
	if err != nil {
		return err
	}
	for _, record := range begun {
		part := in.partPath(record.id)
		waits, err := exists(part)
		switch {
		case err != nil:
		case waits && !isSameFile(part, in.path(record.name)):
			// It is fetched again, since the gate may have closed meanwhile.
			err = in.records.forget(record.id)
		default:
			err = in.finishPlacing(&record)
		}
		if err != nil {
			return err
		}
	}
	parts, err := os.ReadDir(in.partsDir())
	for _, part := range parts {
		err = cmp.Or(err, os.Remove(filepath.Join(in.partsDir(), part.Name())))
	}
	return err
}

// takenNames has the names in the folder, by their folded form. It is read once for each page of offers.
type takenNames map[string]string

// isTaken also counts a name that differs only in letter case, for those who see the folder from macOS or Windows.
func (in *Inbox) isTaken(name string) (bool, error) {
	if in.names == nil {
		dir, err := os.Open(in.Dir)
		if err != nil {
			return false, err
		}
		defer dir.Close()
		names := takenNames{}
		if err := eachEntry(dir, func(entry fs.DirEntry) error {
			names[folded(entry.Name())] = entry.Name()
			return nil
		}); err != nil {
			return false, err
		}
		in.names = names
	}
	if listed, found := in.names[folded(name)]; found {
		return exists(in.path(listed))
	}
	return false, nil
}

// revoke names an infected message, and takes its file back if it has one.
func (in *Inbox) revoke(ctx context.Context, o *offer, known received) error {
	report := o.report(Threat, "the scanner found a threat, so it is not saved")
	if known.fate == saved {
		removed, err := in.takeBack(ctx, known)
		if err != nil {
			return fileError{fmt.Errorf("the scanner has found a threat in it, but its file could not be taken back: %w", err)}
		}
		report.File = in.path(known.name)
		if report.Kind, report.Detail = TakenBack, "the scanner has found a threat in it, so the file was taken back"; !removed {
			report.Kind, report.Detail = TooLate, "the scanner has found a threat in it, but the file is no longer there as it was saved: check what took it"
		}
	}
	return in.tell(report, func() error { return in.records.put(o.record(infected)) })
}

// takeBack removes a message's file, if its name still holds it.
func (in *Inbox) takeBack(ctx context.Context, record received) (removed bool, _ error) {
	path := in.path(record.name)
	info, err := os.Lstat(path)
	if err != nil || record.replaced || !info.Mode().IsRegular() || info.Size() != record.Size {
		return false, durable.IgnoreAbsent(err)
	}
	file, err := openPlain(path)
	if err != nil {
		return false, durable.IgnoreAbsent(err)
	}
	content, err := file.content(ctx)
	file.close()
	if err != nil || content != record.Content {
		return false, err
	}
	// The reading took time.
	if now, err := os.Lstat(path); err != nil || !os.SameFile(now, file.info) {
		return false, durable.IgnoreAbsent(err)
	}
	if err := os.Remove(path); err != nil {
		return false, durable.IgnoreAbsent(err)
	}
	return true, in.state.sync(in.Dir)
}
