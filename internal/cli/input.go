package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
)

// open opens a file, or for "-" standard input as a reader that Ctrl-C can end. A
// read of the real one cannot be cancelled, so its goroutine may last as long as the process.
func (s *session) open(name string) (io.ReadCloser, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, usage("%w", err)
		}
		return file, nil
	}
	reader, writer := io.Pipe()
	stop := context.AfterFunc(s.ctx, func() { writer.CloseWithError(s.ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, s.in)
		writer.CloseWithError(err)
	}()
	return reader, nil
}

// readInput reads all that open gives, up to a limit.
func (s *session) readInput(name string, limit int64) ([]byte, error) {
	in, err := s.open(name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	content, err := io.ReadAll(io.LimitReader(in, limit+1))
	if err != nil {
		return nil, usage("%w", err)
	}
	if int64(len(content)) > limit {
		return nil, usage("%s is larger than %s", name, size(limit))
	}
	return content, nil
}

// openUpload is open for a file that must not change while it is read.
func (s *session) openUpload(name string) (io.ReadCloser, error) {
	in, err := s.open(name)
	file, isFile := in.(*os.File)
	if !isFile {
		return in, err
	}
	opened, err := file.Stat()
	if err == nil && opened.IsDir() {
		err = usage("%s is a folder: name the files in it", name)
	}
	if err != nil {
		return nil, cmp.Or(err, file.Close())
	}
	return &steadyFile{Closer: file, file: file, opened: opened}, nil
}

// steadyFile fails at its end if it has changed since it was opened. The client
// reads a body whole before it sends any, so half a file never becomes a message.
type steadyFile struct {
	io.Closer
	file   *os.File
	opened os.FileInfo
	// ended keeps a terminal or a named pipe from being read past its first end.
	ended bool
}

func (f *steadyFile) Read(p []byte) (int, error) {
	if f.ended {
		return 0, io.EOF
	}
	n, err := f.file.Read(p)
	f.ended = errors.Is(err, io.EOF)
	if f.ended && f.opened.Mode().IsRegular() {
		if now, err := f.file.Stat(); err != nil || now.Size() != f.opened.Size() || !now.ModTime().Equal(f.opened.ModTime()) {
			return n, exitWith(exitLater, "%s is still being written, and was not sent", f.file.Name())
		}
	}
	return n, err
}
