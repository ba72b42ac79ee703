package xmlcheck

import (
	"bytes"
	"encoding/binary"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// invalidByte never occurs in UTF-8. It stands for input that was not valid in
// its own encoding, so that the scanner reports it in the right place.
const invalidByte = 0xFF

// decode returns r as UTF-8.
func (c Charset) decode(r io.Reader) io.Reader {
	switch c.Encoding {
	case nil:
		return r
	case utf16Little:
		return transform.NewReader(r, strictUTF16{order: binary.LittleEndian})
	case utf16Big:
		return transform.NewReader(r, strictUTF16{order: binary.BigEndian})
	default:
		return transform.NewReader(r, strictDecoder{c.Encoding.NewDecoder()})
	}
}

// strictDecoder exposes the invalid bytes that x/text's decoders replace with
// U+FFFD, which is a legal character in XML.
type strictDecoder struct{ transform.Transformer }

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = d.Transformer.Transform(dst, src, atEOF)
	if at := bytes.Index(dst[:nDst], []byte("\uFFFD")); at >= 0 {
		dst[at] = invalidByte
	}
	return nDst, nSrc, err
}

// strictUTF16 is needed because UTF-16 can hold a real U+FFFD as well.
type strictUTF16 struct {
	transform.NopResetter
	order binary.ByteOrder
}

func (d strictUTF16) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		if len(dst)-nDst < utf8.UTFMax {
			return nDst, nSrc, transform.ErrShortDst
		}
		if len(src)-nSrc < 4 && !atEOF {
			return nDst, nSrc, transform.ErrShortSrc
		}
		char, size, ok := d.next(src[nSrc:])
		if ok {
			nDst += utf8.EncodeRune(dst[nDst:], char)
		} else {
			dst[nDst] = invalidByte
			nDst++
		}
		nSrc += size
	}
	return nDst, nSrc, nil
}

func (d strictUTF16) next(src []byte) (char rune, size int, ok bool) {
	if len(src) < 2 {
		return 0, len(src), false
	}
	char = rune(d.order.Uint16(src))
	if !utf16.IsSurrogate(char) {
		return char, 2, true
	}
	if len(src) < 4 {
		return 0, len(src), false
	}
	char = utf16.DecodeRune(char, rune(d.order.Uint16(src[2:])))
	return char, 4, char != utf8.RuneError
}
