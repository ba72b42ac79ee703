package api

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/buildinfo"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/server/problem"
)

func servedDocument(t *testing.T, basePath string) (*Server, *openapi3.T) {
	t.Helper()
	cfg := config.Default()
	cfg.BasePath = basePath
	server, answer := New(Options{Config: cfg, Hub: &admin.Service{}}), httptest.NewRecorder()
	if err := server.openAPI(newCall(answer, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))); err != nil {
		t.Fatal(err)
	}
	document, err := openapi3.NewLoader().LoadFromData(answer.Body.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	return server, document
}

func readAPIPage(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestTheOpenAPIDocumentIsValidAndNamesItsHub(t *testing.T) {
	for basePath, want := range map[string]string{"": "/", "/message-exchange": "/message-exchange"} {
		_, document := servedDocument(t, basePath)
		if err := document.Validate(t.Context(), openapi3.EnableExamplesValidation()); err != nil {
			t.Error(err)
		}
		if got := document.Servers[0].URL; got != want || document.Info.Version != buildinfo.Version() {
			t.Errorf("got the server %q and the version %q", got, document.Info.Version)
		}
	}
}

func TestTheOpenAPIDocumentMatchesTheRouteTable(t *testing.T) {
	server, document := servedDocument(t, "")
	page, described := readAPIPage(t), map[string]*openapi3.Operation{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			if path != relayPattern {
				described[method+" "+path] = operation
			}
		}
	}
	for _, r := range server.endpoints {
		name := r.method + " " + r.pattern
		if operation := described[name]; operation == nil {
			t.Errorf("openapi.json lacks %s", name)
		} else if public := operation.Security != nil; public != (r.callers.kind == anyone) {
			t.Errorf("openapi.json is wrong about the token of %s", name)
		}
		delete(described, name)
		short := strings.NewReplacer("/api/admin/v1", "", "/api/partner/v3", "", "/api/partner/v4", "").Replace(name)
		if !strings.Contains(page, "`"+short+"`") {
			t.Errorf("docs/api.md lacks %s", short)
		}
	}
	if len(described) > 0 || document.Paths.Value(relayPattern) == nil {
		t.Errorf("openapi.json lacks the relay, or has routes that the hub lacks: %v", slices.Sorted(maps.Keys(described)))
	}
}

// codesIn returns the constants of the types Code and ProblemCode that a source file declares.
func codesIn(t *testing.T, path string) (codes []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			if kind, ok := spec.Type.(*ast.Ident); ok && strings.HasSuffix(kind.Name, "Code") {
				codes = append(codes, strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`))
			}
		}
	}
	return codes
}

func TestEveryProblemCodeIsDocumentedWithItsStatus(t *testing.T) {
	_, document := servedDocument(t, "")
	page := readAPIPage(t)
	var want []any
	for _, code := range slices.Concat(codesIn(t, "../../../client/wire/problem.go"), codesIn(t, "../../../client/wire/relay.go")) {
		status := strconv.Itoa(problem.New(problem.Code(code), "").Status)
		if status == "0" {
			continue // the code of a backend's answer
		}
		want = append(want, code)
		if response := document.Components.Responses[status]; response == nil || !strings.Contains(*response.Value.Description, "`"+code+"`") {
			t.Errorf("openapi.json does not name %s under the response %s", code, status)
		}
		if !strings.Contains(page, "| `"+code+"` | "+status+" |") {
			t.Errorf("docs/api.md has no row for %s with %s", code, status)
		}
	}
	if got := document.Components.Schemas["ProblemCode"].Value.Enum; !slices.Equal(got, want) {
		t.Errorf("openapi.json has the codes %v, want %v", got, want)
	}
}

func TestSchemasHaveTheMembersOfTheirTypes(t *testing.T) {
	_, document := servedDocument(t, "")
	for name, value := range map[string]any{
		"Problem": problem.Problem{}, "Health": health{}, "PartnerList": messageList{}, "Feed": wire.Feed{}, "Receipt": wire.Receipt{},
		"TransactionList": admin.TransactionList{}, "Story": admin.ItemDetail{}, "MessageList": admin.MessageList{}, "Rescanned": admin.Rescanned{},
		"Preview": admin.Preview{}, "Why": admin.WithReason{}, "Sweep": admin.LedgerRequest{}, "Changes": admin.Changes{}, "Purged": admin.Purged{},
		"Settlement": admin.SettleRequest{}, "SettleReport": admin.SettleReport{}, "Paused": admin.Paused{}, "OutboxStatus": admin.OutboxStatus{},
		"SinkOrder": admin.SinkRequest{}, "Retried": admin.Retried{}, "Dropped": outbox.Dropped{}, "Holder": admin.RevokeRequest{},
		"Revocation": admin.Revoked{}, "AuditList": admin.AuditList{}, "Overview": admin.Overview{},
		"AccountList": admin.AccountList{}, "AccountChange": admin.AccountChange{}, "AccountOrder": admin.AccountRequest{}, "NewAccount": admin.NewAccountRequest{},
		"LimitsOrder": admin.LimitsRequest{}, "CredentialList": admin.CredentialList{}, "CredentialChange": admin.CredentialChange{},
		"NewCredential": admin.CredentialRequest{}, "Removal": admin.RemovalRequest{},
		"Candidates": admin.Candidates{}, "JobOrder": admin.JobRequest{}, "Job": admin.Job{},
		"Asked": admin.Asked{}, "ApprovalList": admin.ApprovalList{}, "ApprovalDetail": admin.ApprovalDetail{},
		"EncryptionStatus": admin.EncryptionStatus{}, "RotationOrder": admin.RotateRequest{}, "Rotated": admin.Rotated{},
		"ParkOrder": admin.ParkRequest{}, "ParkedList": admin.ParkedList{}, "ParkedOrder": admin.ParkedRequest{}, "ParkedResults": admin.ParkedResults{},
	} {
		compareMembers(t, name, document.Components.Schemas[name].Value, reflect.TypeOf(value))
	}
}

// onlyStored names the members that the stores keep, and no answer has.
func onlyStored(path, name string) bool {
	return name == "sealed" || name == "version" && path == "ApprovalDetail.rows"
}

func compareMembers(t *testing.T, path string, schema *openapi3.Schema, kind reflect.Type) {
	t.Helper()
	switch {
	case kind.Kind() == reflect.Pointer:
		compareMembers(t, path, schema, kind.Elem())
		return
	case kind.Kind() == reflect.Slice && schema.Items != nil:
		compareMembers(t, path, schema.Items.Value, kind.Elem())
		return
	case kind.Kind() != reflect.Struct || schema.Format == "date-time":
		return
	}
	properties := openapi3.Schemas{}
	maps.Copy(properties, schema.Properties)
	for _, part := range schema.AllOf {
		maps.Copy(properties, part.Value.Properties)
	}
	for _, field := range reflect.VisibleFields(kind) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" || onlyStored(path, name) {
			continue
		}
		if property := properties[name]; property == nil {
			t.Errorf("openapi.json lacks %s.%s", path, name)
		} else {
			compareMembers(t, path+"."+name, property.Value, field.Type)
		}
		delete(properties, name)
	}
	for name := range properties {
		t.Errorf("openapi.json has %s.%s, and the hub does not", path, name)
	}
}

func TestEveryActionOfAJobIsDescribed(t *testing.T) {
	_, document := servedDocument(t, "")
	described := document.Components.Schemas["JobOrder"].Value.Properties["action"].Value.Enum
	for _, action := range admin.Actions {
		for _, row := range action.Rows {
			if !slices.Contains(described, any(string(row.Name))) {
				t.Errorf("openapi.json lacks the job action %s", row.Name)
			}
		}
	}
}
