// Package demo plays Waybill's main flows on a real hub and a sample bank, and
// checks each result before it tells of it.
//
// Start at [Run], which lists the scenes. stage.go starts the bank, the scanner
// and the hub; exchange.go and relay.go play the scenes through the public client,
// and files.go the one by SFTP. invite.go says what a visitor can try.
package demo
