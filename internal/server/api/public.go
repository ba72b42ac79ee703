package api

import (
	"net/http"

	"github.com/waybill/waybill/internal/lib/buildinfo"
	"github.com/waybill/waybill/internal/store/identity"
)

type health struct {
	Status string `json:"status"`
	// Reason and Detail are set while evidence against the hub's stores stops some or all of its work.
	Reason identity.Reason `json:"reason,omitempty"`
	Detail string          `json:"detail,omitempty"`
}

func (s *Server) addPublic(add func(string, func(*call) error)) {
	alive := func(c *call) error { return sendJSON(c, http.StatusOK, health{Status: "UP"}) }
	add("GET /healthz", alive)
	add("GET /readyz", s.ready)
	add("GET /metrics", handler(s.Metrics))
	add("GET /openapi.json", s.openAPI)
	add("GET /actuator/prometheus", handler(s.Metrics))
	add("GET /actuator/health", s.ready)
	add("GET /actuator/health/liveness", alive)
	add("GET /actuator/health/readiness", s.ready)
	add("GET /actuator/info", func(c *call) error {
		return sendJSON(c, http.StatusOK, map[string]map[string]string{"build": {"name": "waybill", "version": buildinfo.Version()}})
	})
}

func (s *Server) ready(c *call) error {
	if s.leaving.Load() {
		return sendJSON(c, http.StatusServiceUnavailable, health{Status: "OUT_OF_SERVICE"})
	}
	status, answer := http.StatusOK, health{Status: "UP"}
	stop := s.Hub.Control.Guard.Stop()
	if stop != nil {
		answer.Reason, answer.Detail = stop.Reason, stop.Public()
	}
	if stop.Bars(identity.Act) || s.Ready(c.context()) != nil {
		status, answer.Status = http.StatusServiceUnavailable, "DOWN"
	}
	return sendJSON(c, status, answer)
}
