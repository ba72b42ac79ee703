// Package web has what the doors for browsers share, the console and the portal: the
// headers that confine a page, and the serving of a subtree with its own files.
// They share no session, and no cookie.
package web
