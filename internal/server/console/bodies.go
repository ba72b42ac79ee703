package console

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

type body struct{ Title, Header, Text, Note string }

func (v *call) bodies(item *admin.ItemDetail, show string) ([]body, error) {
	if show == "transaction" {
		detail, err := v.reader.Transaction(v.context(), relay.GUID(item.ID), true)
		if err != nil {
			return nil, err
		}
		bodies := []body{wireBody("Request", detail.Request)}
		if detail.Route != "" {
			bodies[0].Note = "The body is the partner's message."
		}
		if detail.Answer != nil {
			bodies = append(bodies, wireBody("Answer, HTTP "+strconv.Itoa(detail.Status), detail.Answer))
		}
		return bodies, nil
	}
	direction, err := admin.ParseDirection(show)
	if err != nil {
		return nil, err
	}
	id, err := exchange.ParseMessageID(item.ID)
	if err != nil {
		return nil, err
	}
	preview, err := v.reader.Preview(v.context(), exchange.Key{Direction: direction, ID: id})
	return []body{bodyOf("Message, "+string(direction), preview.Bytes(), preview.Size)}, err
}

func bodyOf(title string, content []byte, whole int64) body {
	b := body{Title: title, Text: legible(content[:min(len(content), admin.MaxPreview)])}
	switch {
	case whole > admin.MaxPreview:
		b.Note = "These are the first " + size(admin.MaxPreview) + " of " + size(whole) + "."
	case whole == 0:
		b.Note = "The body is empty, or was not kept."
	}
	return b
}

func wireBody(title string, wire *admin.Wire) body {
	content := wire.Bytes()
	b := bodyOf(title, content, int64(len(content)))
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(wire.Header)) {
		for _, value := range wire.Header[name] {
			lines = append(lines, legible([]byte(name+": "+value)))
		}
	}
	b.Header = strings.Join(lines, "\n")
	if wire.TooLarge {
		b.Note = "The body was too large to keep."
	}
	return b
}
