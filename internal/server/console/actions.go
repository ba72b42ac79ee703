package console

import (
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
)

// action is how one of admin's actions is put to an operator. Each has a page
// that says what it does and asks for the reason.
type action struct {
	Title string
	// Effect is what the operator agrees to, for one row.
	Effect string
	// Final marks an action that cannot be taken back.
	Final bool
}

var actions = map[job.Action]action{
	admin.Resolve: {
		Title:  "Resolve by lookup",
		Effect: "The hub asks the target's lookup now. If the backend has the GUID, the transaction becomes DONE; if it surely has not, it counts as not executed. The request is not sent.",
	},
	admin.SettleDone: {
		Title: "Settle as executed", Final: true,
		Effect: "The transaction becomes DONE, and its caller gets the answer below on every resend. A decline by the backend counts as executed too.",
	},
	admin.SettleFailed: {
		Title: "Settle as not executed", Final: true,
		Effect: "The request may then be sent again, by its caller or by the hub. If the backend did execute it, it will run twice: go on only if the backend has confirmed that it has no record of this GUID.",
	},
	admin.Reprocess: {
		Title: "Reprocess", Final: true,
		Effect: "The hub sends the stored request to the backend now, under the same GUID. Its caller was told that it failed, and may have paid another way.",
	},
	admin.Cancel: {
		Title: "Cancel the transaction", Final: true,
		Effect: "The request is never sent. The transaction becomes DONE with code E906, and a resend is answered 410.",
	},
	admin.Rescan: {
		Title:  "Rescan",
		Effect: "The scanner is asked again. A clean verdict lets the message through; a threat blocks it for good.",
	},
	admin.Release: {
		Title: "Release unscanned", Final: true,
		Effect: "The message becomes NOT_SCANNED. Applications and routes get it without a verdict, so it may hold malware.",
	},
	admin.MarkSeen: {
		Title:  "Mark as seen",
		Effect: "The message leaves the overview, unless its scan status changes. The gate goes on holding it, and it stays in the list of messages.",
	},
	admin.Pause: {
		Title:  "Pause",
		Effect: "No node sends to this target until it is resumed. Callers get 503 with code E902, and async and routed requests wait. Calls under way finish.",
	},
	admin.Resume: {
		Title:  "Resume",
		Effect: "Every node sends to this target again, starting with the async and routed requests that have waited.",
	},
	admin.ParkEvent: {
		Title:  "Park the event",
		Effect: "The event that holds the sink up is set aside, and the later ones go on, so the sink may get them out of order. It can be retried or dropped afterwards.",
	},
	admin.RetryEvent: {
		Title:  "Retry",
		Effect: "The sink is sent the parked event again. If it refuses again, the event is parked again.",
	},
	admin.DropEvent: {
		Title: "Drop", Final: true,
		Effect: "The parked event is deleted, and the sink never gets it.",
	},
	admin.DropSink: {
		Title: "Drop the sink", Final: true,
		Effect: "The sink, which has left the config, is forgotten, with its parked events and all that waits for it.",
	},
}

// homeOf returns the page on which an action's subject is shown.
func (c *console) homeOf(name job.Action, subject string) string {
	switch admin.KindOf(name) {
	case admin.OnTarget:
		return c.link("targets")
	case admin.OnSink, admin.OnEvent:
		return c.link("sinks")
	default:
		return c.itemLink(subject)
	}
}
