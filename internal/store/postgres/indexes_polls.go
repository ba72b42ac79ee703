package postgres

// pollIndexes serve partners' polls, and the hand-over to routes. A publish adds
// to the two on the topic, and to one more for each optional label that it has.
// Their collation sets them apart from MES's indexes: see followIndex.
var pollIndexes = []index{
	byLabel("waybill_outbound_topic", `"topicName"`, `"topicName" <> ''`),
	byLabel("waybill_outbound_topic_unacked", `"topicName"`, `waybill_acked_at IS NULL`),
	byLabel("waybill_outbound_group", `"groupId"`, `"groupId" <> ''`),
	byLabel("waybill_outbound_partner_topic", `"partnerTopic"`, `"partnerTopic" <> ''`),
	byLabel("waybill_outbound_reference", `"partnerExternalReference"`, `"partnerExternalReference" <> ''`),
	{table: inbound.name, name: "waybill_inbound_promised", definition: `(("sequenceId" + 0)) WHERE ` + promised},
}

func byLabel(name, column, condition string) index {
	return index{table: outbound.name, name: name, definition: `(` + column + ` COLLATE "C", "bpId" COLLATE "C", "sequenceId") WHERE ` + condition}
}
