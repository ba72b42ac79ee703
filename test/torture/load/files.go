package load

import (
	"bytes"
	"slices"

	"github.com/waybill/waybill/test/testenv"
	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/check"
)

// Files says where the clients work that know only files. [Load.Enrol] and [Load.Services] set them up.
type Files struct {
	// Doors are the nodes' SFTP addresses, in the order of Nodes.
	Doors []string
	// Dir is an empty folder.
	Dir string
}

// filePartners send by SFTP and through a watched folder each. They receive by SFTP alone.
var filePartners = []string{"initech", "umbrella"}

func isFilePartner(partner string) bool { return slices.Contains(filePartners, partner) }

func (d dice) filePartner() string { return filePartners[d.IntN(len(filePartners))] }

// format is a kind of file. All but the first prove themselves whole.
type format struct{ extension, opening, closing string }

var (
	csv     = format{extension: ".csv"}
	formats = []format{csv, csv, {".xml", `<?xml version="1.0"?><payments>`, "</payments>"}, {".json", `{"payments":"`, `"}`}}
)

// file is what a partner sends under a name.
type file struct {
	partner, messageType, name string
	format                     format
	body                       []byte
	cut                        check.Cut
	// anew says that it has been sent before.
	anew bool
}

// newFile has no content yet.
func (d dice) newFile(partner, messageType string, f format) file {
	return file{partner: partner, messageType: messageType, name: d.id()[:13] + f.extension, format: f}
}

// filled returns another file of the same name.
func (f file) filled(d dice, size int, infected bool) file {
	text := d.content(size, infected)
	if f.format != csv {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte(" "))
	}
	f.body, f.anew = slices.Concat([]byte(f.format.opening), text, []byte(f.format.closing)), false
	return f
}

// spoilt returns a first part of the file, which is long enough to be like no other file's.
func (f file) spoilt(d dice, how check.Cut) file {
	const shortest = 60
	f.body, f.cut, f.anew = f.body[:shortest+d.IntN(len(f.body)-shortest)], how, false
	return f
}

func (f file) op(kind check.Kind) check.Op {
	return check.Op{
		Kind: kind, Party: f.partner, Type: f.messageType, Name: f.name, Sent: bank.Digest(f.body), Cut: f.cut, Anew: f.anew,
		Infected: isMarked(f.body), Routed: f.messageType == RoutedType, Document: f.format != csv && f.cut == "",
	}
}

func isMarked(body []byte) bool { return bytes.Contains(body, []byte(testenv.MalwareMarker)) }
