package check

import "fmt"

// reloads holds each node to what it said of a SIGHUP. No config here has anything to
// record in the database, so no fault is a reason to refuse a fit one.
func (j *judge) reloads() {
	unfit := map[Revision]bool{}
	for _, reload := range j.Reloads {
		unfit[reload.Revision] = reload.Unfit
		switch node := fmt.Sprint("node", reload.Node); {
		case reload.Unfit && reload.Applied:
			j.report(WrongConfig, node, "it took the unfit config %d", reload.Number)
		case !reload.Unfit && reload.Refused:
			j.report(WrongConfig, node, "it refused the fit config %d", reload.Number)
		}
	}
	for _, arrival := range j.Book {
		if arrival.Missigned || unfit[arrival.Config] {
			j.report(WrongConfig, arrival.GUID, "it was sent unsigned, with parts of two configs, or with a refused one: %+v", arrival.Config)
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
