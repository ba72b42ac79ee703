package mes_test

import (
	"context"
	"errors"
	"testing"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/mes"
)

const id = "00000000-0000-4000-8000-000000000001"

// tagged is a store whose every object has these tags. It counts its reads.
type tagged struct {
	blob.Store
	tags  blob.Tags
	reads int
}

func (s *tagged) Stat(context.Context, blob.Key) (blob.Info, error) {
	s.reads++
	return blob.Info{Size: 5, ETag: "v1", ContentType: "text/xml; charset=utf-8"}, nil
}

func (s *tagged) Tags(context.Context, blob.Key) (blob.Tags, error) {
	s.reads++
	return s.tags, nil
}

func row(status exchange.ScanStatus) *exchange.Message {
	return &exchange.Message{Direction: exchange.Inbound, ID: id, Partner: "acme", ContentType: "application/xml", Status: status}
}

func TestTagsCountOnlyForWhatMESWrote(t *testing.T) {
	own, adopted := &exchange.Claim{Stored: true}, &exchange.Claim{Stored: true, Adopted: true}
	for name, c := range map[string]struct {
		useTags bool
		record  exchange.Record
		// status is empty where the record stands for no message.
		status        exchange.ScanStatus
		verdict, read bool
	}{
		"the hub's own row":      {true, exchange.Record{Message: row(exchange.ScanPending), Claim: own}, exchange.ScanPending, false, false},
		"the hub's own upload":   {true, exchange.Record{Claim: &exchange.Claim{}}, "", false, false},
		"a pending row":          {true, exchange.Record{Message: row(exchange.ScanPending)}, exchange.ScanPending, true, true},
		"an adopted one":         {true, exchange.Record{Message: row(exchange.ScanPending), Claim: adopted}, exchange.ScanPending, true, true},
		"one with tags off":      {false, exchange.Record{Message: row(exchange.ScanPending)}, exchange.ScanPending, false, false},
		"an infected row":        {true, exchange.Record{Message: row(exchange.ThreatsFound)}, exchange.ThreatsFound, false, false},
		"a row without a status": {false, exchange.Record{Message: row("")}, exchange.NoThreatsFound, false, true},
		"no row":                 {true, exchange.Record{}, exchange.NoThreatsFound, false, true},
		"no row, with tags off":  {false, exchange.Record{}, "", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			blobs := &tagged{tags: blob.Tags{"bpId": "acme", "scanStatus": string(exchange.NoThreatsFound)}}
			legacy := mes.Legacy{Blobs: blobs, UseTags: c.useTags}
			m, _, err := legacy.Describe(t.Context(), id, c.record)
			if m.Status != c.status || errors.Is(err, exchange.ErrNoRow) != (c.status == "") {
				t.Errorf("described as %q, %v; want %q", m.Status, err, c.status)
			}
			if _, found, err := legacy.Verdict(t.Context(), c.record); found != c.verdict || err != nil {
				t.Errorf("a verdict was found: %t, %v", found, err)
			}
			if (blobs.reads > 0) != c.read {
				t.Errorf("the object was read %d times", blobs.reads)
			}
		})
	}
}
