package admin

import (
	"context"
	"strings"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
)

// AuditQuery selects entries of the trail.
type AuditQuery struct {
	Subject string
	Page
}

// AuditList is one page of the trail.
type AuditList struct {
	Entries []audit.Entry `json:"entries"`
	Paging
}

// Audit lists the newest first.
func (r *Reader) Audit(ctx context.Context, query AuditQuery) (AuditList, error) {
	if err := checkText("subject", query.Subject); err != nil {
		return AuditList{}, err
	}
	entries, paging, err := source[audit.Entry]{
		func(page search.Page) (search.Found[audit.Entry], error) {
			return r.Store.AuditFind(ctx, strings.TrimSpace(query.Subject), page)
		},
		func(e *audit.Entry) int64 { return e.Seq },
	}.list(query.Page)
	return AuditList{append([]audit.Entry{}, entries...), paging}, err
}
