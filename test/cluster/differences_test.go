package cluster_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestWhereAnswersDifferFromMES(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Configure(`exchange: {media_types: [application/xml, application/json], max_body: 64KiB}`)
	n := s.start()

	t.Run("an upload's id keeps its first content and partner", func(t *testing.T) {
		id, partner := n.upload(t), n.partner(t, "acme")
		partner.Upload(id, order).Want(201)
		contains(t, partner.Upload(id, order+" ").Want(409).Body, "another length")
		contains(t, partner.Upload(id, otherOrder).Want(409).Body, "same length")
		n.partner(t, "globex").Upload(id, otherOrder).Want(409)
		n.wantServed(t, id, order)
		n.wantAnnounced(t, id, notScanned)
	})

	t.Run("a published id keeps its first content and partner", func(t *testing.T) {
		id, app := n.publish(t, "acme"), n.app(t)
		app.Publish("acme", id, order).Want(201)
		app.Publish("acme", id, "{}", "Content-Type", "application/json").Want(409)
		app.Publish("globex", id, order).Want(409)
		equal(t, "the payload", n.partner(t, "acme").Get(partnerV4+id).Want(200).Body, order)
		n.partner(t, "globex").Get(partnerV3 + id).Want(404)
		n.wantAnnounced(t, id, "message.sent")
	})

	t.Run("an object of a failed publish is not served", func(t *testing.T) {
		id := hubtest.NewID()
		s.outbound.put(t, "acme/"+id, order, "")
		n.partner(t, "acme").Get(partnerV3 + id).Want(404)
	})

	t.Run("partner roles open no internal route", func(t *testing.T) {
		client := n.as(t, authtest.Claims{"ctx": "B2B", "bproles": map[string][]string{"acme": {"waybill"}}})
		client.Get(partnerV4, "bp-id", "acme").Want(200)
		client.Get(internal + n.upload(t)).Want(403)
		client.Publish("acme", hubtest.NewID(), order).Want(403)
		client.Get(feed).Want(403)
	})

	t.Run("an odd role is skipped", func(t *testing.T) {
		n.as(t, authtest.Claims{"userroles": []string{"a:b", "waybill__x", "waybill"}}).Get(feed).Want(200)
	})

	t.Run("a client's mistake is refused before any write", func(t *testing.T) {
		id, partner, app := hubtest.NewID(), n.partner(t, "acme"), n.app(t)
		// A header of spaces arrives empty.
		partner.Upload(id, order, "message-type", " ").Want(400)
		app.Publish("acme", id, order, "message-type", " ").Want(400)
		app.Publish("acme", id, order, "mes-metadata", base64.StdEncoding.EncodeToString([]byte(`{"a":"\u0000"}`))).Want(400)
		partner.Upload(id, strings.Repeat("x", 64<<10+1)).Want(413)
		n.With("").In(t).Upload(id, order, "bp-id", "acme").Want(401)
		equal(t, "the objects", s.inbound.etag(t, id)+s.outbound.etag(t, "acme/"+id), "")
		n.wantAnnounced(t, id)
		partner.Get(partnerV4 + "?size=-1").Want(400)
		partner.Get(partnerV4 + "?size=2147483647").Want(200)
	})

	t.Run("XML may have a byte order mark but may not be empty", func(t *testing.T) {
		for body, want := range map[string]int{
			"": 400, `<a b="&undeclared;"/>`: 400, "<a>&undeclared;</a>": 201, "\uFEFF<a/>": 201, "\xff\xfe<\x00a\x00/\x00>\x00": 201,
		} {
			id := hubtest.NewID()
			equal(t, body, tryPut(t, n.partner(t, "acme"), partnerV3+id, "acme", body), want)
			if want == 201 {
				n.wantServed(t, id, body)
			}
		}
	})

	t.Run("media types are negotiated, and downloads name theirs", func(t *testing.T) {
		first, second := n.publish(t, "typed"), n.publish(t, "typed", "Content-Type", "Application/JSON ; charset=utf-8")
		for _, path := range []string{partnerV4 + second, partnerV4 + first + "/next", partnerV3 + second} {
			answer := n.partner(t, "typed").Get(path, "Accept", "*/*").Want(200)
			equal(t, path, answer.Header.Get("Content-Type"), "application/json; charset=utf-8")
		}
		n.partner(t, "typed").Get(partnerV4+second, "Accept", "application/xml").Want(406)
	})

	t.Run("a list takes a trailing slash and the old name of its cursor", func(t *testing.T) {
		first, second, partner := n.publish(t, "slash"), n.publish(t, "slash"), n.partner(t, "slash")
		for _, path := range []string{partnerV3, partnerV4} {
			with, without := partner.Get(path+"?lastMessageID="+first), partner.Get(strings.TrimSuffix(path, "/")+"?lastMessageId="+first)
			equal(t, path, with.Want(200).Body, without.Want(200).Body)
			contains(t, with.Body, second)
		}
	})
}

func TestTheHubAnswersAtMESsAddress(t *testing.T) {
	t.Parallel()
	s, pki := newSite(t), testenv.Certificates(t)
	s.Configure(`{base_path: /message-exchange, tls: {cert_file: %q, key_file: %q}}`, pki.ServerCertFile, pki.ServerKeyFile)
	n := s.start()
	equal(t, "the URL", n.URL, "https://"+n.Address+"/message-exchange")
	partner, probe := n.partner(t, "acme"), n.With("")
	partner.HTTP.Transport = &http.Transport{TLSClientConfig: pki.ClientTLS(), DisableKeepAlives: true}
	probe.HTTP = partner.HTTP

	partner.Upload(hubtest.NewID(), order).Want(201)
	for _, path := range []string{"/actuator/health", "/actuator/health/liveness", "/actuator/health/readiness"} {
		contains(t, probe.Get(path).Want(200).Body, `"status":"UP"`)
	}
	probe.Get("/actuator/info").Want(200)
	n.URL = "https://" + n.Address
	partner.Get(partnerV4).Want(404)
	probe.Get("/readyz").Want(200)
}
