package audit

// MessageSeen records that an operator has dealt with a message that the gate
// holds. The entry is the mark itself, and its Detail is the scan status that was seen.
const MessageSeen Action = "message.seen"
