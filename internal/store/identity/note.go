package identity

import (
	"encoding/json"
	"os"

	"github.com/waybill/waybill/internal/lib/durable"
)

// Note is what a node remembers of its database. It holds only what the
// database has acknowledged. Its JSON is a stored format.
type Note struct {
	ID       ID       `json:"id"`
	Epoch    int64    `json:"epoch"`
	Node     NodeID   `json:"node"`
	Progress Progress `json:"progress"`
}

// ReadNote returns the note at path. One that is absent or cannot be read is no
// evidence, and comes back as the zero Note.
func ReadNote(path string) Note {
	var note Note
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &note) != nil {
		return Note{}
	}
	return note
}

// Write replaces the note at path, whole or not at all.
func (n Note) Write(path string) error {
	text, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return durable.WriteFile(path, append(text, '\n'))
}
