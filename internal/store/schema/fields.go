package schema

import (
	"encoding/json"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/fieldindex"
)

// StoredFields are an entry's [relay.Fields] as they are written. Only an entry that has
// any is written with them, so that no other pays for their columns.
type StoredFields struct {
	// Clear is a JSON object. It is nil if Sealed is set.
	Clear, Sealed []byte
	// Keys are the entry's rows in the index, which must be deleted with it.
	Keys []byte
}

// StoreFields takes the fields in whichever form is set. It returns nil if neither is.
func StoreFields(fields relay.Fields, sealed relay.SealedFields) *StoredFields {
	switch {
	case sealed.Values != nil:
		return &StoredFields{Sealed: sealed.Values, Keys: sealed.Keys}
	case fields != nil:
		return &StoredFields{Clear: encodeFields(fields), Keys: fieldindex.Keys(fields, fieldindex.Clear)}
	default:
		return nil
	}
}

// Fields are the columns that an insert or a move writes, and entryFields the same as they are read.
var (
	Fields = column.List[StoredFields]{
		column.Bytes("fields", func(f *StoredFields) *[]byte { return &f.Clear }),
		column.Bytes("sealed_fields", func(f *StoredFields) *[]byte { return &f.Sealed }),
		column.Bytes("field_keys", func(f *StoredFields) *[]byte { return &f.Keys }),
	}
	entryFields = column.List[relay.Entry]{
		column.Field("fields", column.KindBytes, func(e *relay.Entry) *relay.Fields { return &e.Fields },
			func(f *relay.Fields) column.Value { return column.Value{Bytes: encodeFields(*f)} }, decodeFields).Managed(),
		column.Bytes("sealed_fields", func(e *relay.Entry) *[]byte { return &e.Sealed.Fields.Values }).Managed(),
		column.Bytes("field_keys", func(e *relay.Entry) *[]byte { return &e.Sealed.Fields.Keys }).Managed(),
	}
)

func encodeFields(fields relay.Fields) []byte {
	if len(fields) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(fields) // strings always encode
	return encoded
}

// decodeFields takes damage for no fields, since nothing is sent or answered by them.
func decodeFields(v column.Value) relay.Fields {
	if len(v.Bytes) == 0 {
		return nil
	}
	var fields relay.Fields
	_ = json.Unmarshal(v.Bytes, &fields)
	return fields
}
