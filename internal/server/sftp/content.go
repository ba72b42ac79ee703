package sftp

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/mailbox"
)

const withdrawalCheckEvery = 250 * time.Millisecond

// content is the bytes of a message that is open. It lets go of them once the message has been
// withdrawn, even if the client asks for nothing: MinIO deletes no object that is being read.
type content struct {
	*mailbox.Download
	stopWatching context.CancelFunc
	watching     sync.WaitGroup

	mu sync.Mutex
	// offset is where the download stands.
	offset int64
	// withdrawn is set once the watch has closed the download.
	withdrawn error
}

func newContent(ctx context.Context, download *mailbox.Download, log *slog.Logger) *content {
	c := &content{Download: download}
	ctx, c.stopWatching = context.WithCancel(ctx)
	c.watching.Go(func() { c.watch(ctx, log) })
	return c
}

func (c *content) watch(ctx context.Context, log *slog.Logger) {
	for tick := time.Tick(withdrawalCheckEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if err := c.Check(ctx); err != nil && ctx.Err() == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.withdrawn = err
			_ = c.Download.Close() // It has only been read.
			log.Warn("a download was broken off", "door", "sftp", "messageId", c.Message.ID, "error", err)
			return
		}
	}
}

// fill reads all of p from an offset.
func (c *content) fill(p []byte, offset int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.withdrawn != nil {
		return c.withdrawn
	}
	if offset != c.offset {
		if err := c.MoveTo(offset); err != nil {
			return err
		}
	}
	// io.ReadFull would drop an error that comes with the last bytes.
	for filled := 0; filled < len(p); {
		n, err := c.Read(p[filled:])
		if filled += n; err != nil && (filled < len(p) || !errors.Is(err, io.EOF)) {
			return err
		}
	}
	c.offset = offset + int64(len(p))
	return nil
}

func (c *content) Close() {
	c.stopWatching()
	c.watching.Wait()
	if c.withdrawn == nil {
		_ = c.Download.Close() // It has only been read.
	}
}
