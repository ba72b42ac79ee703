package backend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/relay"
)

// Pools are the addresses of one backend, the preferred one first. A request goes
// to the next only while it is certain that none has read a byte of it.
type Pools []*Pool

// AppendHeadFor is an AppendHead for the address with that index.
type AppendHeadFor func(address int, b []byte, bodySize int64) ([]byte, error)

// RoundTrip is [Pool.RoundTrip] at the first address that can be reached within the
// call's one timeout. If there is no error, address is the one that answered.
func (ps Pools) RoundTrip(ctx context.Context, call *relay.Call, head AppendHeadFor, read ReadAnswer) (address int, err error) {
	if len(ps) > 1 {
		return ps.roundTripAny(ctx, *call, head, read)
	}
	return 0, ps[0].RoundTrip(ctx, call, func(b []byte, size int64) ([]byte, error) { return head(0, b, size) }, read)
}

func (ps Pools) roundTripAny(ctx context.Context, call relay.Call, head AppendHeadFor, read ReadAnswer) (int, error) {
	buffer := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(buffer)
	stream := &rewinder{source: call.Stream}
	if call.Stream != nil {
		call.Stream = stream
	}
	prepare := func(address int) ([]byte, *body, error) {
		stream.next = 0
		return firstChunk(buffer[:0], &call, func(b []byte, size int64) ([]byte, error) { return head(address, b, size) })
	}

	// A slow stream is read ahead before a connection is taken, which could go stale meanwhile.
	untried := ps.inOrder()
	prepared := untried[0]
	first, rest, err := prepare(prepared)
	if err != nil {
		return 0, Unwritable(err)
	}
	if err := mayBegin(ctx, &call); err != nil {
		return 0, nothingSent(err)
	}
	failures := make(addressErrors, len(ps))
	for {
		address, c := ps.connectAny(ctx, untried, call.WriteBy, failures)
		if c == nil {
			break
		}
		if address != prepared {
			prepared = address
			if first, rest, err = prepare(address); err != nil {
				c.close()
				return 0, Unwritable(err)
			}
		}
		if err = c.arm(&call); err == nil {
			if err = ps[address].exchange(ctx, c, first, rest, read); !errors.Is(err, errNothingSent) {
				return address, err
			}
		}
		// It took the connection and not the request, as when TLS 1.3 refuses a certificate.
		failures[address] = err
		ps[address].rest()
		untried = slices.DeleteFunc(untried, func(address int) bool { return failures[address] != nil })
		if len(untried) == 0 || stream.lost || mayBegin(ctx, &call) != nil {
			break
		}
	}
	return 0, Unready(ctx, failures)
}

// Close closes the idle connections of every address.
func (ps Pools) Close() {
	for _, p := range ps {
		p.Close()
	}
}

// addressErrors has, by index, why each address that was tried got no request.
type addressErrors []error

func (errs addressErrors) Error() string {
	var each []string
	for address, err := range errs {
		if err != nil {
			each = append(each, fmt.Sprintf("address %d: %s", address+1, strings.TrimPrefix(err.Error(), errNothingSent.Error()+": ")))
		}
	}
	return strings.Join(each, "; ")
}

// Unwrap returns the error that decides the blame, which is the hub's only if every one is.
func (errs addressErrors) Unwrap() (decisive error) {
	for _, err := range errs {
		if err != nil && (decisive == nil || !isShortage(err)) {
			decisive = err
		}
	}
	return decisive
}
