package console

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

// A list's form says in scope whether the ticked rows are meant, each of which is
// a pick, or all that match its filters.
const (
	scopeParameter = "scope"
	scopeAll       = "all"
	pickParameter  = "pick"
)

// bulkBar is the end of a list's form, which leads to the page of an action.
type bulkBar struct {
	// Filters are the list's, to be sent along.
	Filters url.Values
	All     string
	Buttons []button
}

// bulkBarOf has a button for each action that fits some of a page's items, or is nil if none does.
func bulkBarOf[Item any](v *call, filters url.Values, all string, items []Item, fits func(admin.RowAction, Item) bool) *bulkBar {
	bar := &bulkBar{Filters: filters, All: all}
	for _, action := range admin.RowActions {
		if slices.ContainsFunc(items, func(item Item) bool { return fits(action, item) }) {
			bar.Buttons = append(bar.Buttons, button{bulkTitle(action), v.link("bulk/" + string(action.Name))})
		}
	}
	if len(bar.Buttons) == 0 || !v.reader.CanAct() {
		return nil
	}
	return bar
}

func bulkTitle(action admin.RowAction) string {
	return strings.TrimSuffix(action.Title, " the transaction")
}

// canBeTicked reports whether any action works on transactions of this state.
func canBeTicked(state relay.State) bool {
	return slices.ContainsFunc(admin.RowActions, func(a admin.RowAction) bool { return slices.Contains(a.States, state) })
}

// bulkLink leads to an action on all that the filters match.
func (c *console) bulkLink(action string, filters ...string) string {
	return c.link("bulk/"+action, append(filters, scopeParameter, scopeAll)...)
}

type bulkView struct {
	actionForm
	// The choice's Rows travel in the form, as Encoded, so that the action works on exactly
	// what this page shows, whatever has come to match since. After a refusal it has only them.
	admin.Choice
	Encoded, Count string
	// Rest leads to the matches after these, where they can be told by their time.
	Rest string
}

// bulk shows what an action would work on, and carries it out.
func (v *call) bulk() error {
	form, err := v.actionForm()
	if err != nil {
		return err
	}
	view, p := bulkView{actionForm: form}, page{Template: "bulk", Title: bulkTitle(form.RowAction)}
	var choose func(admin.RowAction, []string) (admin.Choice, error)
	var list string
	switch {
	case form.On == admin.OnTransaction:
		choose, list = v.chooseTransactions, "transactions"
	case form.On == admin.OnMessage:
		choose, list = v.chooseMessages, "messages"
	case form.OnParked():
		choose, list = v.chooseParked, "sinks"
	default:
		return errNoPage
	}
	view.Title, view.Back = p.Title, v.linkWith(list, v.queryWithout(scopeParameter, pickParameter, onceParameter))
	if v.posted() {
		if json.Unmarshal([]byte(v.field("rows")), &view.Rows) != nil {
			return problem.New(problem.InvalidRequest, "the form is damaged, so nothing was changed: open its page again")
		}
		switch j, asked, err := v.run(&form, view.Rows); {
		case err != nil:
			p.Status, view.Error = v.explain(err)
		case asked != nil:
			return v.showWaiting(*asked)
		default:
			return v.redirect(v.jobLink(j.ID))
		}
	} else if picks, err := v.picks(); err != nil {
		p.Status, view.Error = v.explain(err)
	} else if view.Choice, err = choose(form.RowAction, picks); err != nil {
		return err
	}
	if !view.RestFrom.IsZero() {
		query := v.queryWithout("since", pinParameter, onceParameter)
		query.Set("from", view.RestFrom.UTC().Format(time.RFC3339Nano))
		view.Rest = v.linkWith("bulk/"+string(form.Name), query)
	}
	encoded, err := json.Marshal(view.Rows)
	if err != nil {
		return err
	}
	view.Waits = v.reader.RowsWait(v.context(), form.RowAction, view.Rows...)
	view.Encoded, view.Count = string(encoded), count(len(view.Rows), string(form.On))
	return render(v, p, view)
}

// picks returns nil only if all matches were asked for: no tick never means all.
func (v *call) picks() ([]string, error) {
	switch picks := v.request.URL.Query()[pickParameter]; {
	case v.query(scopeParameter) == scopeAll:
		return nil, nil
	case len(picks) == 0:
		return nil, problem.New(problem.InvalidRequest, "no row was ticked: go back and tick some, or choose all that match")
	case len(picks) > pageSize:
		return nil, errBadPick
	default:
		return picks, nil
	}
}

var errBadPick = problem.New(problem.InvalidRequest, "the page's address is damaged: choose the rows again")

// chooseTransactions takes picks of the form SEQ.ATTEMPT. A page of GUIDs would
// make an address that proxies refuse.
func (v *call) chooseTransactions(action admin.RowAction, picks []string) (none admin.Choice, _ error) {
	query, err := v.transactionQuery(scopeParameter, pickParameter)
	if err != nil {
		return none, err
	}
	if picks == nil {
		return v.reader.ChooseTransactions(v.context(), action, query)
	}
	attempts := map[int64]int{}
	for _, pick := range picks {
		first, second, _ := strings.Cut(pick, ".")
		seq, badSeq := strconv.ParseInt(first, 10, 64)
		attempt, badAttempt := strconv.Atoi(second)
		if cmp.Or(badSeq, badAttempt) != nil {
			return none, errBadPick
		}
		attempts[seq] = attempt
	}
	return v.reader.PickTransactions(v.context(), action, attempts)
}

func (v *call) chooseMessages(action admin.RowAction, picks []string) (none admin.Choice, _ error) {
	query, err := v.messageQuery(scopeParameter, pickParameter)
	if err != nil {
		return none, err
	}
	if picks == nil {
		return v.reader.ChooseMessages(v.context(), action, query)
	}
	ids := make([]exchange.MessageID, len(picks))
	for i, pick := range picks {
		if ids[i], err = wire.ParseMessageID(pick); err != nil {
			return none, errBadPick
		}
	}
	direction, err := admin.ParseDirection(query.Direction)
	if err != nil {
		return none, err
	}
	if query.Records { // a message that has the id now is another one
		return none, errBadPick
	}
	return v.reader.PickMessages(v.context(), action, direction, ids)
}

// chooseParked takes picks of the form CURSOR:SINK.
func (v *call) chooseParked(action admin.RowAction, picks []string) (none admin.Choice, _ error) {
	if err := v.checkQuery("sink", scopeParameter, pickParameter); err != nil {
		return none, err
	}
	if picks == nil {
		return v.reader.ChooseParked(v.context(), action, v.query("sink"))
	}
	refs := make([]outbox.ParkedRef, len(picks))
	for i, pick := range picks {
		number, sink, _ := strings.Cut(pick, ":")
		cursor, err := wire.ParseCursor(number)
		if err != nil || sink == "" {
			return none, errBadPick
		}
		refs[i] = outbox.ParkedRef{Sink: outbox.SinkName(sink), Cursor: cursor}
	}
	return v.reader.PickParked(v.context(), action, refs)
}
