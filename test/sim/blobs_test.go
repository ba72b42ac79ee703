package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/blobtest"
)

func TestTheModelPayloadStoreKeepsTheContract(t *testing.T) {
	t.Parallel()
	blobtest.Run(t, func(*testing.T) blob.Store { return newMemoryBlobs() })
}

// memoryBlobs is a payload store that ages by the fake clock. Each write gives
// a new ETag, even for the same bytes, as an encrypted bucket does.
type memoryBlobs struct {
	mu      sync.Mutex
	objects map[blob.Key]object
	written int
}

type object struct {
	data      []byte
	info      blob.Info
	tags      blob.Tags
	writtenAt time.Time
}

type memoryReader struct{ *bytes.Reader }

func (memoryReader) Close() error { return nil }

func newMemoryBlobs() *memoryBlobs { return &memoryBlobs{objects: map[blob.Key]object{}} }

func readContent(content blob.Content) ([]byte, error) {
	data := make([]byte, content.Size())
	_, err := io.ReadFull(io.NewSectionReader(content, 0, content.Size()), data)
	return data, err
}

func (m *memoryBlobs) Create(ctx context.Context, key blob.Key, content blob.Content, attributes blob.Attributes) (blob.ETag, error) {
	return m.put(ctx, key, content, attributes, false)
}

func (m *memoryBlobs) Replace(ctx context.Context, key blob.Key, content blob.Content, attributes blob.Attributes) (blob.ETag, error) {
	return m.put(ctx, key, content, attributes, true)
}

func (m *memoryBlobs) put(ctx context.Context, key blob.Key, content blob.Content, attributes blob.Attributes, replace bool) (blob.ETag, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	data, err := readContent(content)
	if err != nil {
		return "", err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, exists := m.objects[key]; exists && !replace {
		return "", blob.ErrExists
	}
	m.written++
	info := blob.Info{Size: content.Size(), ETag: blob.ETag(fmt.Sprint("v", m.written)), ContentType: attributes.ContentType}
	tags := blob.Tags{}
	maps.Copy(tags, attributes.Tags)
	m.objects[key] = object{data, info, tags, time.Now()}
	return info.ETag, nil
}

// with lends use an object, under the lock.
func (m *memoryBlobs) with(key blob.Key, use func(object)) error {
	if key.Bucket != blob.Partner && key.Bucket != blob.Internal {
		return fmt.Errorf("no bucket is named %q", key.Bucket)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	found, exists := m.objects[key]
	if !exists {
		return blob.ErrNotFound
	}
	use(found)
	return nil
}

func (m *memoryBlobs) Open(_ context.Context, key blob.Key) (body io.ReadCloser, info blob.Info, err error) {
	err = m.with(key, func(o object) { body, info = memoryReader{bytes.NewReader(o.data)}, o.info })
	return body, info, err
}

func (m *memoryBlobs) Stat(_ context.Context, key blob.Key) (info blob.Info, err error) {
	err = m.with(key, func(o object) { info = o.info })
	return info, err
}

func (m *memoryBlobs) Tags(_ context.Context, key blob.Key) (tags blob.Tags, err error) {
	err = m.with(key, func(o object) { tags = maps.Clone(o.tags) })
	return tags, err
}

func (m *memoryBlobs) SetTag(_ context.Context, key blob.Key, name, value string) error {
	return m.with(key, func(o object) { o.tags[name] = value })
}

func (m *memoryBlobs) Delete(_ context.Context, key blob.Key) error {
	err := m.with(key, func(object) { delete(m.objects, key) })
	if errors.Is(err, blob.ErrNotFound) {
		return nil
	}
	return err
}

func (m *memoryBlobs) Sweep(_ context.Context, age time.Duration) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(m.objects)
	maps.DeleteFunc(m.objects, func(_ blob.Key, o object) bool { return time.Since(o.writtenAt) > age })
	return before - len(m.objects), nil
}

func (m *memoryBlobs) Check(context.Context) error { return nil }
