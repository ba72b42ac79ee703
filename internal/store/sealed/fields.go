package sealed

import (
	"context"
	"encoding/json"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/fieldindex"
)

// fieldsColumn is a stored format, like the other columns' names.
const fieldsColumn = "entry fields"

// sealFields moves fields from their clear form to the sealed one, if there are any.
func (s *Store) sealFields(guid relay.GUID, fields *relay.Fields, sealed *relay.SealedFields) {
	if len(*fields) == 0 {
		return
	}
	encoded, _ := json.Marshal(*fields) // strings always encode
	*sealed = relay.SealedFields{Values: s.ring.Seal(encoded, place(fieldsColumn, guid)), Keys: fieldindex.Keys(*fields, s.ring.Digest())}
	*fields = nil
}

func (s *Store) openFields(ctx context.Context, e *relay.Entry, sealed []byte) error {
	encoded, err := s.ring.Open(ctx, sealed, place(fieldsColumn, e.GUID))
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, &e.Fields)
}

// terms looks for each field under every data key, so no rotation has to index anything anew.
// A digest in clear could be guessed at, so the database is told it only while rows may have it.
func (s *Store) terms(ctx context.Context, fields relay.Fields) ([]fieldindex.Term, error) {
	if s.ring == nil || len(fields) == 0 {
		return fieldindex.Terms(fields, fieldindex.Clear), nil
	}
	digests, allSealed, err := s.ring.Digests(ctx)
	if !allSealed {
		digests = append(digests, fieldindex.Clear)
	}
	return fieldindex.Terms(fields, digests...), err
}
