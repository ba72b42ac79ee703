package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/exchange/blob/s3"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/identity"
	"github.com/waybill/waybill/internal/store/postgres"
	"github.com/waybill/waybill/internal/store/sealed"
	"github.com/waybill/waybill/internal/store/sqlite"
)

// marksTimeout bounds the wait for a payload store that does not answer.
const marksTimeout = 10 * time.Second

// Database is a store that knows which one it is. It gives and takes values as they
// are stored, so its ledger is used only through sealed.Wrap.
type Database interface {
	sealed.Database
	identity.Store
}

// Stores is what the parts that a config names say of themselves, before any is opened.
type Stores struct {
	identity.Evidence
	// Stop is the gravest that follows from the evidence, or nil.
	Stop *identity.Stop
	// Unread is why the payloads could not be examined. That is no evidence.
	Unread error
}

// ExamineStores reads the data folder, the payloads' marks and the database, in
// that order. It writes nothing, and a hub may be running. The database must answer.
func ExamineStores(ctx context.Context, cfg config.Config) (s Stores, err error) {
	folder := Folder(cfg.Data)
	s.Names, s.Note, s.Served = namesOf(cfg), identity.ReadNote(folder.Note()), folder.served()
	if cfg.Database.URL != "" {
		if beside, err := sqlite.Peek(ctx, folder.Database(), ""); err == nil {
			s.Beside = beside
		}
	}
	s.Payloads = identity.Payloads{Store: absentFolderIsEmpty{disk.At(folder.Payloads())}, Retention: cfg.Exchange.Retention.Std()}
	if cfg.Storage.S3 != nil {
		buckets, err := s3.At(ctx, S3Options(cfg, nil))
		if err != nil {
			return s, fmt.Errorf("storage.s3: %w", err)
		}
		defer buckets.Close()
		s.Payloads.Store = buckets
	}
	brief, cancel := context.WithTimeout(ctx, marksTimeout)
	defer cancel()
	s.Marks, s.Unread = identity.ReadMarks(brief, s.Payloads.Store)

	if cfg.Database.URL == "" {
		s.Database, err = sqlite.Peek(ctx, folder.Database(), s.Note.Node)
	} else if s.Database, err = postgres.Peek(store.AllowUnconfirmed(ctx), PostgresOptions(cfg, nil), s.Note.Node); err != nil {
		err = fmt.Errorf("database.url: %w", err)
	}
	if err != nil {
		return s, err
	}
	if s.Unread != nil {
		s.Database.Newest = nil // whether the payloads have an id is not known, so they are not searched
	}
	brief, cancel = context.WithTimeout(ctx, marksTimeout)
	defer cancel()
	s.Stop, err = identity.Check(brief, s.Evidence)
	s.Unread = cmp.Or(s.Unread, err)
	return s, nil
}

// absentFolderIsEmpty takes a folder that is not mounted, or not yet made, for one without payloads.
type absentFolderIsEmpty struct{ blob.Marked }

func (f absentFolderIsEmpty) Stat(ctx context.Context, key blob.Key) (blob.Info, error) {
	info, err := f.Marked.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		err = blob.ErrNotFound
	}
	return info, err
}

// MayClaim fails where a database without an id could get the wrong one: the
// payloads, which may carry the right one, have not been read.
func (s Stores) MayClaim() error {
	if s.Database.ID == "" && s.Unread != nil {
		return fmt.Errorf("find out whose the payloads are: %w", s.Unread)
	}
	return nil
}

func namesOf(cfg config.Config) identity.Names {
	folder := Folder(cfg.Data)
	names := identity.Names{Folder: "the data folder " + cfg.Data, Database: folder.Database(), Payloads: "the folder " + folder.Payloads()}
	if cfg.Database.URL != "" {
		names.Database = "the PostgreSQL database of database.url"
		if cfg.Database.Schema != "" {
			names.Database += fmt.Sprintf(" (schema %q)", cfg.Database.Schema)
		}
	}
	if buckets := cfg.Storage.S3; buckets != nil {
		names.Payloads = fmt.Sprintf("storage.s3 (buckets %q and %q)", buckets.PartnerBucket, buckets.InternalBucket)
	}
	return names
}

// openStores opens the database and the payloads if they belong together, and puts them under a guard.
func (p *Parts) openStores(ctx context.Context, cfg config.Config, log *slog.Logger) error {
	stores, err := ExamineStores(ctx, cfg)
	if err != nil {
		return err
	}
	if stores.Stop.Total() {
		return stores.Stop
	}
	// A start with the wrong keys must not migrate the database, or make a new one.
	if err := CheckKeys(ctx, cfg); err != nil {
		return err
	}
	db, err := p.openDatabase(ctx, cfg, log)
	if err != nil {
		return err
	}
	if err := p.openKeys(ctx, cfg); err != nil {
		return err
	}
	if stores.Payloads.Store, err = p.openPayloads(ctx, cfg, log); err != nil {
		return err
	}
	if err := stores.MayClaim(); err != nil {
		return err
	}
	p.Guard, err = identity.Start(ctx, stores.Evidence, identity.Options{
		Found: stores.Stop, Store: unwaited{db}, NotePath: Folder(cfg.Data).Note(), Shared: cfg.Database.URL != "", Log: log,
	})
	if err != nil {
		return err
	}
	p.onClose(p.Guard.Close)
	p.Blobs = guardedBlobs{p.Blobs, p.Guard}
	for name, backend := range p.Backends {
		p.Backends[name] = guardedBackend{backend, p.Guard}
	}
	return nil
}

// unwaited lets the guard's reads go without a synchronous standby: they promise
// nothing, and a note holds only what a write has returned.
type unwaited struct{ identity.Store }

func (u unwaited) IdentityGet(ctx context.Context, node identity.NodeID) (identity.State, error) {
	return u.Store.IdentityGet(store.AllowUnconfirmed(ctx), node)
}

func (u unwaited) IdentityExtent(ctx context.Context) (int64, error) {
	return u.Store.IdentityExtent(store.AllowUnconfirmed(ctx))
}

// guardedBlobs does not call a payload absent while all are missing. The relay
// goes on meanwhile, and a routed message must wait with the true reason.
type guardedBlobs struct {
	blob.Store
	guard *identity.Guard
}

func (b guardedBlobs) Open(ctx context.Context, key blob.Key) (io.ReadCloser, blob.Info, error) {
	if err := b.guard.Allows(ctx, identity.ReadMessages); err != nil {
		return nil, blob.Info{}, err
	}
	return b.Store.Open(ctx, key)
}

func (b guardedBlobs) Stat(ctx context.Context, key blob.Key) (blob.Info, error) {
	if err := b.guard.Allows(ctx, identity.ReadMessages); err != nil {
		return blob.Info{}, err
	}
	return b.Store.Stat(ctx, key)
}
