package cli

import (
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/relay/field"
)

// sniffedBytes is how much of a file's start mediaTypeOf needs.
const sniffedBytes = 512

// mediaTypeOf goes by a file's name, and else by how it begins.
func mediaTypeOf(name string, start []byte) string {
	if byName := filename.MediaType(name); byName != filename.Binary {
		return byName
	}
	return field.FormatOf(start).MediaType(filename.Binary)
}
