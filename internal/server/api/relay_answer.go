package api

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

func (s *Server) transactionPath(guid relay.GUID) string {
	return s.Config.BasePath + "/api/relay/v1/transactions/" + url.PathEscape(string(guid))
}

// relayProblem words an error of the relay. A code of the ledger also goes into the header.
func (s *Server) relayProblem(c *call, err error) error {
	p := problem.FromRelay(err, c.guid, s.transactionPath(c.guid))
	if code := relay.Code(p.Code); relay.IsReserved(code) {
		c.mark("", code)
	}
	return p
}

func (c *call) mark(state relay.State, code relay.Code) {
	c.state, c.code = state, code
	if state != "" {
		c.Header()[wire.HeaderState] = []string{string(state)}
	}
	c.Header()[wire.HeaderCode] = []string{string(code)}
}

// tell answers with what became of a GUID.
func (s *Server) tell(c *call, guid relay.GUID, summary relay.Summary) error {
	header := c.Header()
	if summary.Replayed {
		header[wire.HeaderReplayed] = []string{"true"}
	}
	if summary.State == relay.Done && summary.SettledBy != "" {
		header[wire.HeaderSettledBy] = []string{string(summary.SettledBy)}
	}
	c.mark(summary.State, summary.Code)
	switch {
	case summary.Answer != nil:
		c.writeAnswer(summary.Answer)
		return nil
	case summary.Accepted:
		header.Set("Location", s.transactionPath(guid))
		header.Set("Preference-Applied", "respond-async")
		return sendJSON(c, http.StatusAccepted, map[string]string{"guid": string(guid), "state": string(summary.State), "code": string(summary.Code)})
	}
	return problem.Of(guid, summary)
}

// writeAnswer writes a backend's answer as it came.
func (c *call) writeAnswer(answer *relay.Answer) {
	header := c.Header()
	header["Content-Type"] = nil // or net/http would guess one
	ownPolicy := header[policyHeader]
	maps.Copy(header, answer.Header)
	if ownPolicy != nil { // a browser obeys both
		header[policyHeader] = slices.Concat(ownPolicy, answer.Header[policyHeader])
	}
	if answer.TooLarge {
		header.Set(wire.HeaderBodyOmitted, "too-large")
		header.Del("Content-Encoding")
	}
	if c.request.Method != http.MethodHead && answer.Status != http.StatusNoContent && answer.Status != http.StatusNotModified {
		header["Content-Length"] = []string{strconv.Itoa(len(answer.Body))}
	}
	c.WriteHeader(answer.Status)
	_, _ = c.Write(answer.Body) // a caller that has gone will ask again
}
