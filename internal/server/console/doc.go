// Package console serves the operators' web pages. It keeps no state: the session
// is the operator's token in a cookie, and every rule is package admin's.
//
// A page is a method of call that fills a template with what an admin.Reader shows.
// The console has no list of actions. It asks admin which ones fit an item, and one
// form for a single row (act.go) and one for many (bulk.go) serve them all. Both
// start a job, so that a form which is sent twice runs once.
//
// Start with console.go, which lists the pages, and then session.go.
package console
