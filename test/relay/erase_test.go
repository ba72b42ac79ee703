package relay_test

func erasedBeforeItIsSent(s *stage) {
	s.pause()
	id := s.upload(s.guid(), order)
	s.await(id, "RECEIVED")
	s.operate("messages", "erase", id, "--reason", "sent by mistake")
	s.upload(id, order)
	s.resume()
	s.wantText(s.awaitReply(id).Body, `"code":"E906"`)
	s.wantBank(id, 0, 0)
}

func erasedWhileTheBackendHasIt(s *stage) {
	answer := make(gate)
	id := s.upload(s.guid(reply{after: answer}), order)
	s.until("the bank is called", func() bool { return len(s.bank.callsOf(id)) == 1 })
	s.operate("messages", "erase", id, "--reason", "too late")
	close(answer)
	s.wantText(s.awaitReply(id).Body, receiptOf(id))
	s.wantBank(id, 1, 1)
}
