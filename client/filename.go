package client

import (
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode"
)

const headerDisposition = "Content-Disposition"

// dispositionOf encodes a name as RFC 8187 does, which carries any byte. It is blank for no name.
func dispositionOf(name string) string {
	if name = withoutFolders(name); name == "" {
		return ""
	}
	return "attachment; filename*=UTF-8''" + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}

// fileNameIn returns a download's name. The hub has cleaned it, but callers make paths
// of it, so one that could lead out of a folder is dropped here too.
func fileNameIn(header http.Header) string {
	_, parameters, _ := mime.ParseMediaType(header.Get(headerDisposition)) // a name is never a reason to fail
	name := withoutFolders(parameters["filename"])
	if name == "." || name == ".." || strings.ContainsFunc(name, unicode.IsControl) {
		return ""
	}
	return name
}

func withoutFolders(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }
