// Package fieldindex has what both databases share of the index by which operators
// find entries by their [relay.Fields].
//
// The index holds no value. For each field of an entry it has a key, a short digest of
// the field's name and value, beside the entry's number. With encryption the digest is
// keyed. Start reading at [Keys] for what is written, and at [Narrow] for a search.
package fieldindex

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/lib/plaintext"
	"github.com/waybill/waybill/internal/relay"
)

// KeySize is the length of a key. Among a billion different values, one search in
// 18 billion finds an entry that has another.
const KeySize = 8

// Digest hashes a text to at least KeySize bytes.
type Digest = func(text []byte) []byte

// Clear is the Digest of a hub that does not encrypt.
func Clear(text []byte) []byte {
	sum := sha256.Sum256(text)
	return sum[:]
}

// key is a stored format. People paste an IBAN in groups and type it in small
// letters, so neither white space nor letter case counts in the value. Nor does
// what they cannot see.
func key(name, value string, digest Digest) []byte {
	text := append(append(make([]byte, 0, len(name)+1+len(value)), name...), 0) // no name in a config holds a NUL
	for _, r := range value {
		if !unicode.IsSpace(r) && !plaintext.Invisible(r) {
			text = utf8.AppendRune(text, unicode.ToUpper(r))
		}
	}
	return digest(text)[:KeySize]
}

// Keys returns the keys of an entry's fields, one after another, and none twice.
func Keys(fields relay.Fields, digest Digest) []byte {
	if len(fields) == 0 {
		return nil
	}
	keys := make([][]byte, 0, len(fields))
	for name, value := range fields {
		keys = append(keys, key(name, value, digest))
	}
	slices.SortFunc(keys, bytes.Compare)
	return slices.Concat(slices.CompactFunc(keys, bytes.Equal)...)
}

// Term is one field of a search: all the keys under which its value may be stored.
type Term [][]byte

// Terms returns a term for each field, by their names' order.
func Terms(fields relay.Fields, digests ...Digest) (terms []Term) {
	if len(fields) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var term Term
		for _, digest := range digests {
			term = append(term, key(name, fields[name], digest))
		}
		terms = append(terms, term)
	}
	return terms
}
