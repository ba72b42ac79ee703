package client

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
)

// Get reads the JSON of a route that has no method here. Path begins with "/api/".
func Get[Answer any](ctx context.Context, c *Client, path string, query url.Values) (Answer, error) {
	return decode[Answer](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

// Post sends JSON to a route that has no method here. It is never repeated.
func Post[Answer, Body any](ctx context.Context, c *Client, path string, body Body) (answer Answer, err error) {
	text, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	return decode[Answer](ctx, c, request{
		method: http.MethodPost, path: path, header: map[string]string{"Content-Type": "application/json"},
		body: io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text))),
	})
}
