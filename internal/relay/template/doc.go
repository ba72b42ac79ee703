// Package template builds a URL, a header or a body from what is known of a
// transaction. docs/templates.md describes the language.
//
// [Parse] works out once where each placeholder stands, and [Template.Fill]
// escapes each value for that place. A value that is missing, or that cannot be
// written there, is an error: it never becomes an empty string, and never changes
// the shape of the text around it.
//
// name.go has the placeholders, place.go and scan.go find where each stands, escape.go
// writes a value there, and shape.go checks the text as a whole.
package template
