package api

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/lib/plaintext"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
)

const (
	typeJSON = "application/json"
	typeXML  = mailbox.TypeXML
)

// accepts reports whether the Accept header admits a media type. The most
// specific range decides, and its parameters other than q do not count.
func (c *call) accepts(mediaType string) bool {
	accept := strings.Join(c.request.Header["Accept"], ",")
	if strings.TrimSpace(accept) == "" {
		return true
	}
	family, _, _ := strings.Cut(mediaType, "/")
	best, admitted := 0, false
	for item := range strings.SplitSeq(accept, ",") {
		name, parameters, _ := strings.Cut(item, ";")
		name = strings.TrimSpace(name)
		var rank int
		switch {
		case strings.EqualFold(name, mediaType):
			rank = 3
		case strings.EqualFold(name, family+"/*"):
			rank = 2
		case name == "*/*" || name == "*":
			rank = 1
		}
		if rank > best || rank > 0 && rank == best && !admitted {
			best, admitted = rank, !refusedByWeight(parameters)
		}
	}
	return admitted
}

func refusedByWeight(parameters string) bool {
	for parameter := range strings.SplitSeq(parameters, ";") {
		if name, value, _ := strings.Cut(parameter, "="); strings.EqualFold(strings.TrimSpace(name), "q") {
			q, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			return err == nil && q <= 0
		}
	}
	return false
}

func parseMetadata(header string) (map[string]string, error) {
	if header == "" {
		return nil, nil
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(header, "="))
	if err != nil {
		return nil, problem.New(problem.InvalidRequest, "mes-metadata is not Base64 in the standard alphabet")
	}
	isUTF8 := utf8.Valid(decoded)
	if decoded = plaintext.Decode(decoded); !isUTF8 || !json.Valid(decoded) {
		return nil, problem.New(problem.InvalidRequest, "mes-metadata does not decode to JSON in UTF-8")
	}
	wrongShape := problem.New(problem.InvalidRequest, "mes-metadata must be a JSON object with at least one member, and only strings as values")
	var members map[string]*string
	if json.Unmarshal(decoded, &members) != nil || len(members) == 0 {
		return nil, wrongShape
	}
	metadata := make(map[string]string, len(members))
	for name, value := range members {
		if value == nil {
			return nil, wrongShape
		}
		metadata[name] = *value
	}
	return metadata, nil
}

func formatMetadata(metadata map[string]string) string {
	if len(metadata) == 0 {
		return ""
	}
	encoded, _ := marshal(metadata) // a map of strings always encodes
	return base64.StdEncoding.EncodeToString(encoded)
}
