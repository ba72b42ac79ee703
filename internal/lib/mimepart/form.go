package mimepart

import (
	"cmp"
	"io"
	"mime/multipart"
	"strings"
)

// File is the file of a form. Reading it ends with an *Error, and not with
// io.EOF, unless the rest of the form is whole and holds no other file.
type File struct {
	// Type and Parameters are as from SplitType. A file without a type is application/octet-stream.
	Type, Parameters string
	// Name is as from FileName.
	Name string

	content io.Reader
	form    *partList
	// end is what Read returns once the content has been read.
	end error
}

// FormFile finds the one file of a multipart/form-data body, whose Content-Type
// has these parameters. Other fields are passed over, such as a browser's button
// and a file input that was left empty. The error is an *Error.
func FormFile(body io.Reader, parameters string) (*File, error) {
	form, err := openParts(body, parameters)
	if err != nil {
		return nil, err
	}
	f := &File{form: form}
	part, err := f.nextFile()
	if err != nil {
		return nil, err
	} else if part == nil {
		return nil, unreadable("it holds no file: one part must have a filename, as curl -F file=@NAME gives it")
	}
	for _, name := range []string{"Content-Encoding", "Content-Range", "Content-Digest", "Repr-Digest", "Digest", "Content-MD5"} {
		if part.Header.Get(name) != "" {
			return nil, unreadable("%w: %s counts only as a header of the request", ErrCoding, name)
		}
	}
	f.Type, f.Parameters = SplitType(cmp.Or(part.Header.Get("Content-Type"), "application/octet-stream"))
	if f.Type == "" || len(part.Header["Content-Type"]) > 1 {
		return nil, unreadable("its file's Content-Type must name one media type")
	}
	content, _, err := decode(part.Header, part)
	if err != nil {
		return nil, err
	}
	f.Name, f.content = FileName(part.Header.Get("Content-Disposition")), &partReader{content: content}
	return f, nil
}

// nextFile returns nil at the form's end.
func (f *File) nextFile() (*multipart.Part, error) {
	for {
		part, err := f.form.next()
		if part == nil {
			return nil, err
		}
		_, disposition, _ := strings.Cut(part.Header.Get("Content-Disposition"), ";")
		name, named := Parameters(disposition)["filename"]
		mediaType, _ := SplitType(part.Header.Get("Content-Type"))
		switch {
		case name != "":
			return part, nil
		case strings.HasPrefix(mediaType, "multipart/"): // RFC 2388's way to send several files
			return nil, unreadable("a field holds several parts: send each file as a message of its own")
		case named:
			// An empty input has neither name nor content. With content it is a file, which must not be dropped.
			if n, _ := io.CopyN(io.Discard, part, 1); n > 0 {
				return nil, unreadable("a file has an empty filename")
			}
		case strings.Contains(strings.ToLower(disposition), "filename") && !isOnlyName(disposition):
			return part, nil // a name that cannot be read, such as one in an unknown charset
		}
	}
}

// isOnlyName reports whether a disposition's one parameter is the field's name.
func isOnlyName(disposition string) bool {
	return Parameters(disposition)["name"] != "" && !strings.Contains(strings.Trim(disposition, "; \t"), ";")
}

func (f *File) Read(p []byte) (int, error) {
	if f.end != nil {
		return 0, f.end
	}
	n, err := f.content.Read(p)
	if err == io.EOF {
		f.end = cmp.Or(f.checkRest(), io.EOF)
		return n, f.end
	}
	return n, err
}

func (f *File) checkRest() error {
	another, err := f.nextFile()
	if another != nil {
		return unreadable("it holds several files: send each as a message of its own")
	}
	return err
}
