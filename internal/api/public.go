package api

import (
	"net/http"

	"github.com/waybill/waybill/internal/buildinfo"
)

type health struct {
	Status string `json:"status"`
}

func (s *Server) addPublic(add func(string, func(*call) error)) {
	alive := func(c *call) error { return sendJSON(c, http.StatusOK, health{"UP"}) }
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
		return sendJSON(c, http.StatusServiceUnavailable, health{"OUT_OF_SERVICE"})
	}
	if s.Ready(c.context()) != nil {
		return sendJSON(c, http.StatusServiceUnavailable, health{"DOWN"})
	}
	return sendJSON(c, http.StatusOK, health{"UP"})
}
