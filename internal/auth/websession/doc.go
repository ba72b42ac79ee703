// Package websession keeps the sessions of people who have signed in to the portal.
//
// Nodes share nothing but the database, so a session is a row there. The browser holds a
// random [Secret] and nothing else. The row is found by one key that is derived from that
// secret, and holds the sign-in's proof encrypted with another. So a cookie tells nothing
// of the credential, and a copy of the database opens no session.
//
// A session grants nothing by itself: the door signs its proof in again on every request.
package websession
