package config

import (
	"crypto/sha256"
	"maps"
	"reflect"

	"github.com/waybill/waybill/internal/lib/plaintext"
)

// Snapshot is a section's settings, with what the files that they name held at one time.
// It tells a reload whether the part that was made from the section can stay.
type Snapshot struct {
	section reflect.Value
	files   map[string][sha256.Size]byte
}

// SnapshotOf reads the section's files. Take it before the part reads them: a file that
// is replaced in between then counts as changed at the next reload. A pipe is left to the part.
func SnapshotOf[Section Target | Webhook | Kafka | ServerTLS](section Section) Snapshot {
	s := Snapshot{reflect.ValueOf(section), map[string][sha256.Size]byte{}}
	s.readFiles(s.section, false)
	return s
}

// Equal reports whether both have the same settings and the same content in their files.
func (s Snapshot) Equal(other Snapshot) bool {
	return reflect.DeepEqual(s.section.Interface(), other.section.Interface()) && maps.Equal(s.files, other.files)
}

func (s Snapshot) readFiles(value reflect.Value, isPath bool) {
	switch value.Kind() {
	case reflect.Pointer:
		s.readFiles(value.Elem(), isPath)
	case reflect.Struct:
		for _, field := range settingsOf(value.Type()) {
			s.readFiles(value.FieldByIndex(field.Index), hasOption(field.Tag, "path"))
		}
	case reflect.Slice, reflect.Map:
		for _, item := range value.Seq2() {
			s.readFiles(item, isPath)
		}
	case reflect.String:
		if path := value.String(); isPath && path != "" && !readsOnce(path) {
			content, _ := plaintext.ReadFile(path) // the part reports a file that cannot be read
			s.files[path] = sha256.Sum256(content)
		}
	}
}
