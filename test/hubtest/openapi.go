package hubtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/waybill/waybill/test/testenv"
)

const relayPath = "/relay/{target}/{path}"

var document = sync.OnceValues(func() (*openapi3.T, error) {
	return openapi3.NewLoader().LoadFromFile(filepath.Join(testenv.Root(), "internal", "server", "api", "openapi.json"))
})

// CheckOpenAPI reports where an answer differs from the OpenAPI document. If the
// hub took the request, the document must allow that too. Client.Try calls it.
func CheckOpenAPI(answer Answer, requestBody string) error {
	spec, err := document()
	if err != nil {
		return err
	}
	// Without the header, it is the answer of a proxy or of net/http itself.
	if answer.Header.Get("Waybill-Request-Id") == "" {
		return nil
	}
	operation, parameters := findOperation(spec, answer)
	if operation == nil {
		return nil
	}
	input := &openapi3filter.RequestValidationInput{
		Request: answer.Request, PathParams: parameters, Route: &routers.Route{Spec: spec, PathItem: &openapi3.PathItem{}, Operation: operation},
		Options: &openapi3filter.Options{IncludeResponseStatus: true, SkipSettingDefaults: true, AuthenticationFunc: wantCredential},
	}
	response := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: answer.Status, Header: answer.Header, Options: input.Options,
		Body: io.NopCloser(strings.NewReader(answer.Body)),
	}
	if err := openapi3filter.ValidateResponse(context.Background(), response); err != nil || answer.Status/100 != 2 {
		return err
	}
	input.Request = asTheHubReadsIt(answer.Request, requestBody, operation)
	input.Options.ExcludeRequestBody = !takesJSON(operation) // payloads are opaque
	return openapi3filter.ValidateRequest(context.Background(), input)
}

// wantCredential passes any request over HTTPS, whose certificate it cannot see.
func wantCredential(_ context.Context, input *openapi3filter.AuthenticationInput) error {
	r := input.RequestValidationInput.Request
	if r.Header.Get("Authorization") == "" && r.Header.Get("X-Api-Key") == "" && r.URL.Scheme != "https" {
		return errors.New("the hub took a request without a credential")
	}
	return nil
}

// findOperation returns nil for the console. It matches paths itself, because no
// router knows a parameter that holds slashes, and it skips any base path.
func findOperation(spec *openapi3.T, answer Answer) (*openapi3.Operation, map[string]string) {
	method := strings.Replace(answer.Request.Method, http.MethodHead, http.MethodGet, 1)
	unrouted := answer.Status == http.StatusUnauthorized || answer.Status == http.StatusMethodNotAllowed ||
		answer.Status == http.StatusNotFound && (answer.Body == "" || strings.Contains(answer.Body, "no such route"))
	for rest := strings.TrimPrefix(answer.Request.URL.EscapedPath(), "/"); rest != ""; _, rest, _ = strings.Cut(rest, "/") {
		if below, relayed := strings.CutPrefix(rest, "relay/"); relayed {
			target, _, _ := strings.Cut(below, "/")
			return relayOperation(spec, method, answer), map[string]string{"target": target, "path": below}
		}
		if strings.HasPrefix(rest, "console") || strings.HasPrefix(rest, "portal/") {
			return nil, nil
		}
		for pattern, item := range spec.Paths.Map() {
			if parameters, matches := matchPath(pattern, "/"+strings.TrimSuffix(rest, "/")); matches && !unrouted && item.Operations()[method] != nil {
				return heldToItsAuthor(item.Operations()[method], answer), parameters
			}
		}
		if strings.HasPrefix(rest, "api/relay/v1/") {
			break // it is no call of a target named v1
		}
	}
	if answer.Header.Get("Waybill-Code") != "" || answer.Header.Get("Stripe-Should-Retry") != "" && !unrouted || answer.Header.Get("X-Frame-Options") == "" && answer.Status/100 == 2 {
		// Only the relay answers so, here at a mount.
		return relayOperation(spec, method, answer), map[string]string{"target": "mounted", "path": answer.Request.URL.Path}
	}
	if answer.Status == http.StatusFound && strings.HasSuffix(answer.Header.Get("Location"), "/console/") {
		return nil, nil
	}
	stray := &openapi3.Operation{Responses: openapi3.NewResponsesWithCapacity(4)}
	for _, status := range []string{"401", "404", "405", "429", "503"} {
		stray.Responses.Set(status, spec.Components.Responses[status])
	}
	return stray, nil
}

func matchPath(pattern, path string) (map[string]string, bool) {
	parameters := map[string]string{}
	return parameters, slices.EqualFunc(strings.Split(pattern, "/"), strings.Split(path, "/"), func(want, got string) bool {
		if name, isParameter := strings.CutPrefix(want, "{"); isParameter && got != "" {
			parameters[strings.TrimSuffix(name, "}")] = got
			return true
		}
		return want == got
	})
}

func relayOperation(spec *openapi3.T, method string, answer Answer) *openapi3.Operation {
	item := spec.Paths.Value(relayPath)
	return heldToItsAuthor(cmp.Or(item.Operations()[method], item.Post), answer)
}

// heldToItsAuthor holds the hub's own answers to their statuses, and a backend's to the
// default. A SOAP fault stands in for a backend's answer.
func heldToItsAuthor(listed *openapi3.Operation, answer Answer) *openapi3.Operation {
	if listed.Responses.Default() == nil || !slices.Contains(listed.Tags, "Relay") {
		return listed
	}
	operation, code := *listed, answer.Header.Get("Waybill-Code")
	backends := answer.Header.Get("X-Frame-Options") == "" || answer.Header.Get("Waybill-State") == "DONE" && code != "E906" && code != "E907" ||
		answer.Status == http.StatusInternalServerError && strings.Contains(answer.Header.Get("Content-Type"), "xml")
	all := operation.Responses.Map()
	operation.Responses = openapi3.NewResponsesWithCapacity(len(all))
	for status, response := range all {
		if (status == "default") == backends {
			operation.Responses.Set(status, response)
		}
	}
	if backends { // its media type may be missing or malformed
		anyBody := *all["default"].Value
		anyBody.Content = nil
		operation.Responses.Set("default", &openapi3.ResponseRef{Value: &anyBody})
	}
	return &operation
}

func takesJSON(operation *openapi3.Operation) bool {
	return operation.RequestBody != nil && operation.RequestBody.Value.Content["application/json"] != nil
}

// asTheHubReadsIt takes out what the hub overlooks and a schema cannot: spaces,
// blank parameters, the letter case of a choice and a byte order mark.
func asTheHubReadsIt(sent *http.Request, body string, operation *openapi3.Operation) *http.Request {
	request := sent.Clone(context.Background())
	query, _ := url.ParseQuery(strings.ReplaceAll(sent.URL.RawQuery, ";", "%3B")) // the relay passes any query on
	clean := url.Values{}
	for _, parameter := range operation.Parameters {
		name := parameter.Value.Name
		if value := strings.TrimSpace(query.Get(name)); value != "" {
			for _, choice := range parameter.Value.Schema.Value.Enum {
				if text := fmt.Sprint(choice); strings.EqualFold(text, value) {
					value = text
				}
			}
			clean.Set(name, value)
		}
	}
	request.URL.RawQuery = clean.Encode()
	request.Body, request.GetBody = http.NoBody, nil
	if takesJSON(operation) {
		request.Header.Set("Content-Type", "application/json")
		request.Body = io.NopCloser(strings.NewReader(strings.TrimSpace(strings.TrimPrefix(body, "\uFEFF"))))
	}
	return request
}
