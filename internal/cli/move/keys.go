package move

import (
	"context"
	"fmt"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/lib/durable"
)

// openKeys refuses a config whose keys do not open the hub. A move makes no data
// key and encrypts nothing anew, so after an undo the hub's earlier config still fits.
func (m *mover) openKeys(ctx context.Context) error {
	keys, err := encryption.ReadKeys(m.cfg.Encryption.KeyFiles)
	if err != nil {
		return err
	}
	stored, err := m.hub.dataKeys(ctx)
	if err != nil {
		return err
	}
	m.allSealed = encryption.AllSealed(stored)
	m.keys, err = encryption.Load(ctx, keys, encryption.Listed(stored))
	return err
}

// copyHostKey carries the old folder's SFTP host key over, since partners' programs refuse another.
func (m *mover) copyHostKey() error {
	if m.cfg.SFTP == nil {
		return nil
	}
	otherKept, err := auth.CopyKey(config.Config{Data: m.From}.HostKeyFile(), m.cfg.HostKeyFile())
	if durable.IgnoreAbsent(err) != nil {
		return fmt.Errorf("copy the SFTP host key: %w", err)
	}
	if otherKept {
		m.Log.Warn("the config's SFTP host key is not the old folder's, and was kept: partners who know the old one refuse this hub", "file", m.cfg.HostKeyFile())
	}
	return nil
}

// warnOfClear says, before a move begins, what will arrive in clear although the config encrypts.
func (m *mover) warnOfClear() {
	if m.keys == nil || m.record == (record{}) {
		return
	}
	buckets := m.cfg.Storage.S3
	if m.record.Payloads != "" && buckets != nil && buckets.KMSKeyID == "" {
		m.Log.Warn("the payloads are decrypted for S3, and rest there as the buckets' own settings say: set storage.s3.kms_key_id")
	}
	if !m.allSealed && (m.record.Database != "" || buckets == nil) {
		m.Log.Warn("what the hub stored before it was encrypted arrives in clear: run `waybill encryption rotate`, best before a move")
	}
}
