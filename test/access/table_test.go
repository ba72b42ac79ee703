// Package access_test holds every route of the built binary against every kind of principal.
package access_test

// table says who may use each route:
//
//	Y  let in: any answer but the two below
//	x  403
//	-  401, or in the console and the portal a refused sign-in or the way to it
//
// The columns are a stranger, a token without a role, the partner whose mailbox is asked for,
// another partner, an application, one for the relay only, one for the exchange only, a
// disabled account, an auditor and an operator. In the portal each partner has its own mailbox,
// and one that has only a certificate is a stranger.
const table = `
	                                                    st no pa ot ap re ex di au op
	PUT  /api/partner/v4/messages/{messageId}           -  x  Y  x  x  x  x  -  x  x
	GET  /api/partner/v4/messages                       -  x  Y  x  x  x  x  -  x  x
	GET  /api/partner/v4/messages/{messageId}           -  x  Y  x  x  x  x  -  x  x
	GET  /api/partner/v4/messages/{messageId}/next      -  x  Y  x  x  x  x  -  x  x
	GET  /api/partner/v4/messages/{messageId}/status    -  x  Y  x  x  x  x  -  x  x
	PUT  /api/partner/v4/messages/{messageId}/ack       -  x  Y  x  x  x  x  -  x  x
	PUT  /api/partner/v3/messages/{messageId}           -  x  Y  x  x  x  x  -  x  x
	GET  /api/partner/v3/messages                       -  x  Y  x  x  x  x  -  x  x
	GET  /api/partner/v3/messages/{messageId}           -  x  Y  x  x  x  x  -  x  x
	GET  /api/partner/v3/messages/{messageId}/next      -  x  Y  x  x  x  x  -  x  x

	PUT  /api/internal/v3/messages/{messageId}          -  x  x  x  Y  x  Y  -  x  x
	GET  /api/internal/v3/messages/{messageId}          -  x  x  x  Y  x  Y  -  x  x
	GET  /api/internal/v3/events                        -  x  x  x  Y  x  Y  -  x  x
	GET  /api/internal/v3/events?types=transaction.done -  x  x  x  Y  Y  x  -  x  x

	GET  /relay/{target}/{path}                         -  x  x  x  Y  Y  x  -  x  x
	POST /relay/{target}/{path}                         -  x  x  x  Y  Y  x  -  x  x
	PUT  /relay/{target}/{path}                         -  x  x  x  Y  Y  x  -  x  x
	PATCH /relay/{target}/{path}                        -  x  x  x  Y  Y  x  -  x  x
	DELETE /relay/{target}/{path}                       -  x  x  x  Y  Y  x  -  x  x
	GET  /api/relay/v1/transactions/{guid}              -  x  x  x  Y  Y  x  -  x  x
	GET  /api/relay/v1/transactions/{guid}/answer       -  x  x  x  Y  Y  x  -  x  x

	                                                    st no pa ot ap re ex di au op
	GET  /api/admin/v1/overview                         -  x  x  x  x  x  x  -  Y  Y
	GET  /api/admin/v1/search                           -  x  x  x  x  x  x  -  Y  Y
	GET  /api/admin/v1/audit                            -  x  x  x  x  x  x  -  Y  Y
	GET  /api/admin/v1/transactions                     -  x  x  x  x  x  x  -  Y  Y
	GET  /api/admin/v1/transactions/{guid}              -  x  x  x  x  x  x  -  Y  Y
	GET  /api/admin/v1/transactions/{guid}?body=true    -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/transactions/{guid}/cancel       -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/transactions/{guid}/reverse      -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/ledger/resolve                   -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/ledger/reprocess                 -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/ledger/settle                    -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/ledger/purge                     -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/targets/{target}/pause           -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/targets/{target}/resume          -  x  x  x  x  x  x  -  x  Y
	GET  /api/admin/v1/messages                         -  x  x  x  x  x  x  -  Y  Y
	GET  /api/admin/v1/messages/{messageId}             -  x  x  x  x  x  x  -  Y  Y
	GET  /api/admin/v1/messages/{messageId}/body        -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/messages/{messageId}/rescan      -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/messages/{messageId}/release     -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/messages/{messageId}/erase       -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/messages/rescan                  -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/messages/{messageId}/seen        -  x  x  x  x  x  x  -  x  Y
	GET  /api/admin/v1/outbox                           -  x  x  x  x  x  x  -  Y  Y
	POST /api/admin/v1/outbox/retry                     -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/outbox/drop                      -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/outbox/park                      -  x  x  x  x  x  x  -  x  Y
	GET  /api/admin/v1/outbox/parked                    -  x  x  x  x  x  x  -  Y  Y
	POST /api/admin/v1/outbox/parked/retry              -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/outbox/parked/drop               -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/jobs                             -  x  x  x  x  x  x  -  x  Y
	GET  /api/admin/v1/jobs/{id}                        -  x  x  x  x  x  x  -  Y  Y
	POST /api/admin/v1/tokens/revoke                    -  x  x  x  x  x  x  -  x  Y
	GET  /api/admin/v1/accounts                         -  x  x  x  x  x  x  -  Y  Y
	GET  /api/admin/v1/accounts/show                    -  x  x  x  x  x  x  -  Y  Y
	POST /api/admin/v1/accounts/add                     -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/accounts/set                     -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/accounts/disable                 -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/accounts/enable                  -  x  x  x  x  x  x  -  x  Y
	GET  /api/admin/v1/credentials                      -  x  x  x  x  x  x  -  Y  Y
	POST /api/admin/v1/credentials/add                  -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/credentials/remove               -  x  x  x  x  x  x  -  x  Y
	GET  /api/admin/v1/approvals                        -  x  x  x  x  x  x  -  Y  Y
	GET  /api/admin/v1/approvals/{id}                   -  x  x  x  x  x  x  -  Y  Y
	POST /api/admin/v1/approvals/{id}/approve           -  x  x  x  x  x  x  -  x  Y
	POST /api/admin/v1/approvals/{id}/reject            -  x  x  x  x  x  x  -  x  Y
	GET  /api/admin/v1/encryption                       -  x  x  x  x  x  x  -  Y  Y
	POST /api/admin/v1/encryption/rotate                -  x  x  x  x  x  x  -  x  Y

	                                                    st no pa ot ap re ex di au op
	GET  /console/{$}                                   -  -  -  -  -  -  -  -  Y  Y
	GET  /console/transactions                          -  -  -  -  -  -  -  -  Y  Y
	GET  /console/messages                              -  -  -  -  -  -  -  -  Y  Y
	GET  /console/targets                               -  -  -  -  -  -  -  -  Y  Y
	GET  /console/sinks                                 -  -  -  -  -  -  -  -  Y  Y
	GET  /console/audit                                 -  -  -  -  -  -  -  -  Y  Y
	GET  /console/search                                -  -  -  -  -  -  -  -  Y  Y
	GET  /console/item                                  -  -  -  -  -  -  -  -  Y  Y
	POST /console/item                                  -  -  -  -  -  -  -  -  x  Y
	GET  /console/job                                   -  -  -  -  -  -  -  -  Y  Y
	GET  /console/bulk/{action}                         -  -  -  -  -  -  -  -  x  Y
	POST /console/bulk/{action}                         -  -  -  -  -  -  -  -  x  Y
	GET  /console/do/{action}                           -  -  -  -  -  -  -  -  x  Y
	POST /console/do/{action}                           -  -  -  -  -  -  -  -  x  Y
	GET  /console/accounts                              -  -  -  -  -  -  -  -  Y  Y
	GET  /console/account                               -  -  -  -  -  -  -  -  Y  Y
	GET  /console/account/{form}                        -  -  -  -  -  -  -  -  x  Y
	POST /console/account/{form}                        -  -  -  -  -  -  -  -  x  Y
	GET  /console/approvals                             -  -  -  -  -  -  -  -  Y  Y
	GET  /console/approval                              -  -  -  -  -  -  -  -  Y  Y
	POST /console/approval                              -  -  -  -  -  -  -  -  x  Y
	POST /console/signin                                -  -  -  -  -  -  -  -  Y  Y
	POST /console/signout                               Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /console/signin                                Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /console/oidc/start                            Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /console/oidc/callback                         Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /console/static/{name}                         Y  Y  Y  Y  Y  Y  Y  Y  Y  Y

	                                                    st no pa ot ap re ex di au op
	GET  /portal/{$}                                    -  -  Y  Y  -  -  -  -  -  -
	POST /portal/{$}                                    -  -  Y  Y  -  -  -  -  -  -
	POST /portal/upload                                 -  -  Y  Y  -  -  -  -  -  -
	GET  /portal/files                                  -  -  Y  Y  -  -  -  -  -  -
	GET  /portal/files/{messageId}                      -  -  Y  Y  -  -  -  -  -  -
	POST /portal/files/{messageId}/confirm              -  -  Y  Y  -  -  -  -  -  -
	POST /portal/signin                                 -  -  Y  Y  -  -  -  -  -  -
	POST /portal/signout                                Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /portal/signin                                 Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /portal/static/{name}                          Y  Y  Y  Y  Y  Y  Y  Y  Y  Y

	GET  /healthz                                       Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /readyz                                        Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /metrics                                       Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /openapi.json                                  Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /actuator/health                               Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /actuator/health/liveness                      Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /actuator/health/readiness                     Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /actuator/info                                 Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
	GET  /actuator/prometheus                           Y  Y  Y  Y  Y  Y  Y  Y  Y  Y
`

const mailbox = "acme"
