package sftp

import (
	"bytes"
	"encoding/binary"
	"slices"

	"golang.org/x/crypto/ssh"
)

// The library lacks OpenSSH's extension by which a client learns how much it may read or
// write at once. Without it, sftp and scp send eight times as many requests.
const (
	limitsExtension = "limits@openssh.com"

	packetExtended      = 200
	packetExtendedReply = 201

	// maxPacket is the library's.
	maxPacket = 256 << 10
)

var (
	limitsOffer    = ssh.Marshal(struct{ Name, Version string }{limitsExtension, "1"})
	limitsQuestion = ssh.Marshal(struct{ Name string }{limitsExtension})
)

// offerLimits writes the first part of the answer to a client's first packet, with room for limitsOffer at its end.
func (s *stream) offerLimits(first []byte) (int, error) {
	longer := slices.Clone(first)
	binary.BigEndian.PutUint32(longer, binary.BigEndian.Uint32(first)+uint32(len(limitsOffer)))
	return s.out.Write(longer)
}

// answerLimits takes the next request and answers it, if it is the question for the limits.
func (s *stream) answerLimits() (answered bool, _ error) {
	size := headSize + len(limitsQuestion)
	if s.packetType != packetExtended || s.unread != int64(size) {
		return false, nil
	}
	request, err := s.in.Peek(size)
	if err != nil || !bytes.Equal(request[headSize:], limitsQuestion) {
		return false, err
	}
	answer := ssh.Marshal(struct {
		Type                         uint8
		ID                           uint32
		Packet, Read, Write, Handles uint64 // OpenSSH would take a limit on handles for one on requests
	}{packetExtendedReply, binary.BigEndian.Uint32(request[lengthSize+1:]), maxPacket, maxRead, maxRead, 0})
	_, _ = s.in.Discard(size) // It is in the buffer.
	s.unread = 0
	_, err = s.out.Write(ssh.Marshal(struct{ Packet []byte }{answer}))
	return true, err
}
