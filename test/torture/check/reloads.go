package check

import "fmt"

// reloads holds each node to what it said of a SIGHUP. It may refuse a fit config, since a part may be away.
func (j *judge) reloads() {
	unfit := map[Revision]bool{}
	for _, reload := range j.Reloads {
		if unfit[reload.Revision] = reload.Unfit; reload.Unfit && reload.Applied {
			j.report(WrongConfig, fmt.Sprint("node", reload.Node), "it took the unfit config %d", reload.Number)
		}
	}
	for _, arrival := range j.Book {
		if arrival.Missigned || unfit[arrival.Config] {
			j.report(WrongConfig, arrival.GUID, "it was sent with parts of two configs, or with a refused one: %+v", arrival.Config)
		}
		// A worker or an operator may send what a call left in the ledger, with a config from before that call.
		call := j.ops[arrival.Op]
		if arrival.Config.Number == 0 || call == nil || call.Kind != Relay || j.guids.peek(arrival.GUID).reprocessed {
			continue
		}
		for _, reload := range j.Reloads {
			if reload.Applied && reload.Node == arrival.Config.Node && reload.Number > arrival.Config.Number && reload.End.Before(call.Start) {
				j.report(WrongConfig, arrival.GUID, "%v was sent with config %+v after the reload of %d", call, arrival.Config, reload.Number)
			}
		}
	}
}
