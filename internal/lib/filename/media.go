package filename

import (
	"path"
	"strings"
)

// Binary is the media type of a file whose extension says nothing.
const Binary = "application/octet-stream"

// mediaTypes is fixed, as the system's own table differs from machine to
// machine and would let a sender choose an extension that runs.
var mediaTypes = []struct{ extension, mediaType string }{
	{".xml", "application/xml"}, {".xml", "text/xml"}, {".json", "application/json"}, {".csv", "text/csv"},
	{".txt", "text/plain"}, {".pdf", "application/pdf"}, {".zip", "application/zip"}, {".gz", "application/gzip"},
}

// MediaType returns the media type that a name's extension stands for, or Binary.
func MediaType(name string) string {
	for _, known := range mediaTypes {
		if strings.EqualFold(path.Ext(name), known.extension) {
			return known.mediaType
		}
	}
	return Binary
}

// Extension returns the extension, with its dot, for a file of that media type: ".bin" if none is known.
func Extension(mediaType string) string {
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
