package cli

import (
	"path/filepath"
	"strings"

	"github.com/waybill/waybill/internal/relay/field"
)

// sniffedBytes is how much of a file's start mediaTypeOf needs.
const sniffedBytes = 512

// mediaTypes is fixed, as the system's own table differs from machine to
// machine and would let a sender choose an extension that runs.
var mediaTypes = []struct{ extension, mediaType string }{
	{".xml", "application/xml"}, {".xml", "text/xml"}, {".json", "application/json"}, {".csv", "text/csv"},
	{".txt", "text/plain"}, {".pdf", "application/pdf"}, {".zip", "application/zip"}, {".gz", "application/gzip"},
}

// mediaTypeOf goes by a file's name, and else by how it begins.
func mediaTypeOf(name string, start []byte) string {
	for _, known := range mediaTypes {
		if strings.EqualFold(filepath.Ext(name), known.extension) {
			return known.mediaType
		}
	}
	return field.FormatOf(start).MediaType("application/octet-stream")
}

func extensionOf(mediaType string) string {
	bare, _, _ := strings.Cut(strings.ToLower(mediaType), ";")
	bare = strings.TrimSpace(bare)
	if _, syntax, suffixed := strings.Cut(bare, "+"); suffixed {
		bare = "application/" + syntax
	}
	for _, known := range mediaTypes {
		if bare == known.mediaType {
			return known.extension
		}
	}
	return ".bin"
}
