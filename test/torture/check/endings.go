package check

import "slices"

// endings judges the events of transactions.
func (j *judge) endings() {
	if !j.AnnouncesEnds {
		return
	}
	inFeed, delivered := map[string]bool{}, map[string]bool{}
	for _, e := range j.Final.Endings {
		inFeed[e.GUID] = true
		j.endedSo(e, "the feed")
	}
	for i := range j.Ops {
		hook := &j.Ops[i]
		if hook.Ending == nil {
			continue
		}
		id := hook.Ending.GUID
		delivered[id] = delivered[id] || hook.Status == 204
		j.endedSo(*hook.Ending, "the webhook")
		for _, op := range j.guids.peek(id).told {
			if op.Start.After(hook.End) && op.State != "" && op.State != Done {
				j.report(EarlyEvent, id, "%v came after word of its end", op)
			}
		}
	}
	for id, g := range j.guids {
		switch {
		case g.final == nil || g.final.State != Done || !g.awaited():
		case !delivered[id]:
			j.report(MissingEvent, id, "the webhook never took word of its end")
		case !inFeed[id] && g.final.Route == "": // an application reads only of its own
			j.report(MissingEvent, id, "the feed lacks word of its end")
		}
	}
}

func (j *judge) endedSo(e Ending, where string) {
	if t := j.guids.peek(e.GUID).final; t == nil || t.State != Done || t.Code != e.Code || t.Outcome != e.Outcome {
		j.report(FalseEvent, e.GUID, "%s has %+v", where, e)
	}
}

// awaited reports a transaction that is known to have been async, routed, PENDING or UNKNOWN.
// A call may say UNKNOWN without a commit, so only an inquiry proves that.
func (g *guid) awaited() bool {
	return g.final.Route != "" || g.final.SettledBy == "lookup" || g.final.Code == CodeReversed || slices.ContainsFunc(g.told, func(op *Op) bool {
		return op.State == Received || op.State == Taken || op.State == Unknown && op.Kind == Inquire
	})
}
