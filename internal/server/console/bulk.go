package console

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/outbox/event"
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

func (v *visit) bulkBar(filters url.Values, all string, offered []job.Action) *bulkBar {
	if len(offered) == 0 {
		return nil
	}
	bar := &bulkBar{Filters: filters, All: all}
	for _, name := range offered {
		bar.Buttons = append(bar.Buttons, button{bulkTitle(name), v.link("bulk/" + string(name))})
	}
	return bar
}

func bulkTitle(name job.Action) string {
	return strings.TrimSuffix(actions[name].Title, " the transaction")
}

// bulkLink leads to an action on all that the filters match.
func (c *console) bulkLink(action string, filters ...string) string {
	return c.link("bulk/"+action, append(filters, scopeParameter, scopeAll)...)
}

type bulkView struct {
	actionForm
	// Rows travel in the form, as Encoded, so that the action works on exactly
	// what this page shows, whatever has come to match since.
	Rows           []job.Row
	Encoded, Count string
	LeftOut        int
	Unfit          []admin.Unfit
	More           bool
	// Rest leads to the matches after these, where they can be told by their time.
	Rest string
	// One of these describes the Rows, except after a refusal.
	Transactions []admin.Transaction
	Messages     []admin.Message
	Parked       []outbox.Parked
}

// bulk shows what an action would work on, and carries it out.
func (v *visit) bulk() error {
	form, err := v.actionForm()
	if err != nil {
		return err
	}
	view, p := bulkView{actionForm: form}, page{Template: "bulk", Title: bulkTitle(form.Name)}
	var choose func(*bulkView, []string) error
	var list string
	switch kind := admin.KindOf(form.Name); {
	case kind == admin.OnTransaction:
		choose, list = v.chooseTransactions, "transactions"
	case kind == admin.OnMessage:
		choose, list = v.chooseMessages, "messages"
	case form.Name == admin.RetryEvent || form.Name == admin.DropEvent:
		choose, list = v.chooseParked, "sinks"
	default:
		return errNoPage
	}
	view.Title, view.Back = p.Title, v.linkWith(list, v.queryWithout(scopeParameter, pickParameter, onceParameter))
	if v.posted() {
		if json.Unmarshal([]byte(v.field("rows")), &view.Rows) != nil {
			return problem.New(problem.InvalidRequest, "the form is damaged, so nothing was changed: open its page again")
		}
		j, err := v.run(&form, view.Rows)
		if err == nil {
			return v.redirect(v.jobLink(j.ID))
		}
		refusal := v.problemOf(err)
		p.Status, view.Error = refusal.Status, refusal.Detail
	} else if picks, err := v.picks(); err != nil {
		refusal := v.problemOf(err)
		p.Status, view.Error = refusal.Status, refusal.Detail
	} else if err := choose(&view, picks); err != nil {
		return err
	}
	encoded, err := json.Marshal(view.Rows)
	if err != nil {
		return err
	}
	view.Encoded, view.Count = string(encoded), count(len(view.Rows), string(admin.KindOf(form.Name)))
	return render(v, p, view)
}

// picks returns nil only if all matches were asked for: no tick never means all.
func (v *visit) picks() ([]string, error) {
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

func take[Item any](view *bulkView, into *[]Item, choice admin.Choice[Item]) {
	view.Rows, *into, view.LeftOut, view.Unfit, view.More = choice.Rows, choice.Items, choice.LeftOut, choice.Unfit, choice.More
}

// restFrom links to this page for the rows from a time on. A row may still match
// after its action, so the same choice again would never get further.
func (v *visit) restFrom(at time.Time) string {
	query := v.queryWithout("since", pinParameter, onceParameter)
	query.Set("from", at.UTC().Format(time.RFC3339Nano))
	return v.linkWith("bulk/"+v.request.PathValue("action"), query)
}

// chooseTransactions takes picks of the form SEQ.ATTEMPT. A page of GUIDs would
// make an address that proxies refuse.
func (v *visit) chooseTransactions(view *bulkView, picks []string) error {
	query, err := v.transactionQuery(scopeParameter, pickParameter)
	if err != nil {
		return err
	}
	attempts := map[int64]int{}
	for _, pick := range picks {
		first, second, _ := strings.Cut(pick, ".")
		seq, badSeq := strconv.ParseInt(first, 10, 64)
		attempt, badAttempt := strconv.Atoi(second)
		if cmp.Or(badSeq, badAttempt) != nil {
			return errBadPick
		}
		attempts[seq] = attempt
	}
	var choice admin.Choice[admin.Transaction]
	if picks == nil {
		choice, err = v.Hub.ChooseTransactions(v.context(), view.Name, query)
	} else {
		choice, err = v.Hub.PickTransactions(v.context(), view.Name, attempts)
	}
	if take(view, &view.Transactions, choice); choice.More && len(choice.Items) > 0 {
		view.Rest = v.restFrom(choice.Items[len(choice.Items)-1].CreatedAt)
	}
	return err
}

func (v *visit) chooseMessages(view *bulkView, picks []string) error {
	query, err := v.messageQuery(scopeParameter, pickParameter)
	if err != nil {
		return err
	}
	ids := make([]exchange.MessageID, len(picks))
	for i, pick := range picks {
		if ids[i], err = exchange.ParseMessageID(pick); err != nil {
			return errBadPick
		}
	}
	var choice admin.Choice[admin.Message]
	if picks == nil {
		choice, err = v.Hub.ChooseMessages(v.context(), view.Name, query)
	} else {
		choice, err = v.Hub.PickMessages(v.context(), view.Name, ids)
	}
	// The other actions take a row out of their own choice.
	if take(view, &view.Messages, choice); choice.More && view.Name == admin.Rescan && len(choice.Items) > 0 {
		view.Rest = v.restFrom(choice.Items[len(choice.Items)-1].StoredAt)
	}
	return err
}

// chooseParked takes picks of the form CURSOR:SINK.
func (v *visit) chooseParked(view *bulkView, picks []string) (err error) {
	if err := v.checkQuery("sink", scopeParameter, pickParameter); err != nil {
		return err
	}
	refs := make([]admin.ParkedRef, len(picks))
	for i, pick := range picks {
		number, sink, _ := strings.Cut(pick, ":")
		cursor, err := event.ParseCursor(number)
		if err != nil || sink == "" {
			return errBadPick
		}
		refs[i] = admin.ParkedRef{Sink: outbox.SinkName(sink), Cursor: cursor}
	}
	var choice admin.Choice[outbox.Parked]
	if picks == nil {
		choice, err = v.Hub.ChooseParked(v.context(), view.Name, v.query("sink"))
	} else {
		choice, err = v.Hub.PickParked(v.context(), view.Name, refs)
	}
	take(view, &view.Parked, choice)
	return err
}
