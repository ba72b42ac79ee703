package backup

import (
	"os"
	"path/filepath"
)

// Is reports whether a folder holds a backup, which otherwise looks like a data folder.
func Is(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, manifestName))
	return err == nil
}
