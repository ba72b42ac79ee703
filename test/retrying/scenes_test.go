package retrying_test

import "github.com/waybill/waybill/test/testenv"

// scenes are played with each library, which tries three times.
var scenes = map[string]func(*payment){
	"lost answers without the hub": func(p *payment) {
		p.Once = true
		p.network.Redirect(p.backend.Listener.Addr().String())
		p.network.CutNext(testenv.Answers, 2)
		p.wantPaid(p.pay())
		p.wantBookings(3)
	},
	"lost answers": func(p *payment) {
		p.Once = true
		p.network.CutNext(testenv.Answers, 2)
		p.wantPaid(p.pay())
		p.wantBookings(1)
		if lost := p.network.Hits(); lost != 2 {
			p.Errorf("%d answers were lost", lost)
		}
	},
	"a lost request and a lost answer": func(p *payment) {
		p.Once = true
		p.network.CutNext(testenv.Requests, 1)
		p.network.CutNext(testenv.Answers, 1)
		p.wantPaid(p.pay())
		p.wantBookings(1)
	},
	"a retry that waits for the first try": func(p *payment) {
		await, finish := p.beginAndCut()
		testenv.Eventually(p, "the library has tried again", func() bool { return p.network.Connections() > 1 })
		p.waitAtHub("200ms") // nearly always, the retry is waiting by then
		finish()
		p.wantPaid(await())
		p.wantBookings(1)
	},
	"a decline whose answer is lost": func(p *payment) {
		p.backend.behave(p.Ref, behaviour{declines: true})
		p.network.CutNext(testenv.Answers, 1)
		p.wantRefused(p.pay(), 402, "card_declined")
		p.wantBookings(1)
	},
	"401": func(p *payment) {
		p.Token = "sk_test_of_another_service"
		p.wantRefused(p.pay(), 401, "unauthenticated")
		p.wantBookings(0)
	},
	"E901": func(p *payment) {
		p.backend.behave(p.Ref, behaviour{hangsUp: true})
		p.wantRefused(p.pay(), 504, "E901")
		p.wantBookings(1)
	},
	"E902 and then E906": func(p *payment) {
		p.Kind = refusing
		p.backend.behave(p.Ref, behaviour{refuses: true})
		p.wantRefused(p.pay(), 503, "E902")
		p.node.Admin().In(p).Do("POST", "/api/admin/v1/transactions/"+p.guid+"/cancel", `{"reason":"paid in cash"}`, "Content-Type", "application/json").Want(200)
		p.backend.behave(p.Ref, behaviour{})
		p.wantRefused(p.pay(), 410, "E906")
		p.wantBookings(0)
	},
	"E903": func(p *payment) {
		p.Kind = plain
		await, finish := p.beginAndCut()
		p.wantRefused(await(), 409, "E903")
		finish()
		p.waitAtHub("2m")
		p.wantPaid(p.pay())
		p.wantBookings(1)
	},
	"E904": func(p *payment) {
		p.wantPaid(p.pay())
		p.Amount++
		p.wantRefused(p.pay(), 422, "E904")
		p.wantBookings(1)
	},
	"E905": func(p *payment) {
		p.wantRefused(p.pay(), 503, "E905")
		p.wantBookings(0)
	},
	"E907": func(p *payment) {
		p.Kind = reversing
		p.backend.behave(p.Ref, behaviour{hangsUp: true})
		got := p.pay()
		for got.Code == "E902" { // on a busy machine, the short timeout can be over before a byte has left
			got = p.pay()
		}
		if got.Code != "E907" {
			p.wantRefused(got, 504, "E901")
		}
		p.waitAtHub("2m")
		p.wantRefused(p.pay(), 410, "E907")
		testenv.Eventually(p, "the backend has the payment", func() bool { return p.backend.bookings(p.Ref) > 0 })
		p.wantBookings(1)
	},
}
