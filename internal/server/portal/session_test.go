package portal_test

import (
	"encoding/hex"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/server/api"
)

var noLimits account.Limits

func TestAKeySignsInAsPeoplePasteIt(t *testing.T) {
	h := newHub(t)
	key := h.addAccount(auth.Partner, "acme", noLimits)
	for _, pasted := range []string{
		key, " " + key + "\r\n", "\ufeff" + key, key[:30] + "\r\n" + key[30:], "Bearer " + key, "“" + key + "”", strings.ToUpper(key), key + "\u200b",
		h.token(auth.Partner, "acme") + "\n",
	} {
		h.signIn(pasted, "").home().says("Mailbox of acme")
	}
	h.signIn(key, " ACME ").home().says("Mailbox of acme")
	h.trySignIn(key, "globex").want(403).says("not for that partner name")
	h.trySignIn("", key).want(400).says("Paste your access key").lacks(key)
	h.trySignIn(key[:len(key)-1], "acme").want(401).says("is not accepted").lacks(key[:40])
	h.trySignIn("a.b.c", "").want(401).says("is not accepted")
	h.trySignIn(strings.Repeat("k", 70_000), "").want(400).says("did not arrive in one piece")
	h.awaitLog("a sign-in was refused", "route="+"/portal/signin", "no account has the api-key")
	if strings.Contains(h.log.String(), key[:40]) {
		t.Errorf("the log has the key:\n%s", h.log.String())
	}
}

func TestOnlyAPartnerSignsIn(t *testing.T) {
	h := newHub(t)
	acme := map[string][]string{"acme": {roleSend, roleReceive}}
	for who, credential := range map[string]string{
		"an application's key":              h.addAccount(auth.App, "erp", noLimits),
		"an application's token":            h.token(auth.App, "acme"),
		"an operator":                       h.token(auth.Operator, "acme"),
		"an auditor":                        h.token(auth.Auditor, "acme"),
		"an application in partners' place": h.tokenFor(acme, roleSend),
		"an operator who is a partner too":  h.tokenFor(acme, "waybill_@admin"),
		"a partner without a role":          h.tokenFor(map[string][]string{"acme": {}}),
	} {
		if refused := h.trySignIn(credential, "acme"); refused.status != 403 || refused.cookie != "" {
			t.Errorf("%s: %d, with the cookie %q", who, refused.status, refused.cookie)
		}
	}
}

func TestATokenOfSeveralPartnersOpensTheNamedMailboxWithItsRoles(t *testing.T) {
	h := newHub(t)
	token := h.tokenFor(map[string][]string{"acme": {roleSend}, "globex": {roleReceive}})
	h.publish("acme", "for-acme.xml", "a")
	h.publish("globex", "for-globex.xml", "g")
	h.trySignIn(token, "").want(400).says("opens several mailboxes")

	sender := h.signIn(token, "acme")
	sender.home().says("Mailbox of acme", "Send files").lacks("Files for you")
	sender.get("/files").want(403).says("does not allow that")
	receiver := h.signIn(token, "Globex")
	receiver.home().says("Mailbox of globex", "for-globex.xml").lacks("for-acme.xml").lacks("Send files")
	receiver.upload("Order", "a.xml", "<a/>").want(403)

	h.addAccount(auth.Partner, "acme", noLimits)
	h.disable("acme")
	sender.get("/").leadsToSignIn()
	h.trySignIn(token, "acme").want(401).says("is not accepted")
	receiver.home().says("for-globex.xml")
}

func TestGuessesAreBraked(t *testing.T) {
	h := newHub(t)
	key := h.addAccount(auth.Partner, "acme", noLimits)
	var guessers sync.WaitGroup
	var braked atomic.Bool
	for range 120 {
		guessers.Go(func() {
			for tries := 0; tries < 200 && !braked.Load(); tries++ {
				if guess := h.trySignIn("wbk_0", ""); guess.status == 429 && strings.Contains(guess.body, "Too many sign-ins") {
					braked.Store(true)
				}
			}
		})
	}
	if guessers.Wait(); !braked.Load() {
		t.Error("no guess was told to wait")
	}
	h.signIn(key, "")
}

func TestNeitherTheCookieNorTheDatabaseHasTheCredential(t *testing.T) {
	h := newHub(t)
	key, token := h.addAccount(auth.Partner, "acme", noLimits), h.token(auth.Partner, "acme")
	digest := account.KeyDigest(key)
	for _, credential := range []string{key, token} {
		signedIn := h.trySignIn(credential, "").has("Set-Cookie", "; Path="+root+"; HttpOnly; SameSite=Lax")
		_, secret, _ := strings.Cut(signedIn.cookie, "=")
		if len(secret) != 26 {
			t.Errorf("the cookie is more than a random word: %s", signedIn.cookie)
		}
		var id, rows string
		h.ok(h.database().QueryRow(`SELECT max(id), lower(group_concat(hex(id) || hex(proof))) FROM web_session`).Scan(&id, &rows))
		for _, hidden := range []string{secret, credential[:20], string(digest[:])} {
			if strings.Contains(rows, hex.EncodeToString([]byte(hidden))) {
				t.Errorf("the database has %q", hidden)
			}
		}
		h.stranger().get("/", "Cookie", "waybill_portal="+id).leadsToSignIn()
	}
	h.stranger().post("/signin", url.Values{"key": {key}}, "X-Forwarded-Proto", "https").has("Set-Cookie", "; Secure")
}

func TestASessionThatIsMovedToAnotherPartnerOrDamagedHasEnded(t *testing.T) {
	h := newHub(t)
	token, db := h.tokenFor(map[string][]string{"acme": {roleSend}, "globex": {roleSend}}), h.database()
	for _, change := range []string{`partner = 'globex'`, `proof = x'00'`} {
		clerk := h.signIn(token, "acme")
		must(db.Exec(`UPDATE web_session SET ` + change))
		clerk.get("/").leadsToSignIn()
	}
}

func TestACookieOpensNoOtherDoor(t *testing.T) {
	h := newHub(t)
	clerk, operator := h.clerk("acme", noLimits), h.stranger()
	operator.post(base+"/console/signin", url.Values{"token": {h.token(auth.Operator, "on-call")}}).want(303)
	operator.get(base + "/console/").want(200)
	_, ofClerk, _ := strings.Cut(clerk.cookie, "=")
	_, ofOperator, _ := strings.Cut(operator.cookie, "=")

	operator.get("/").leadsToSignIn()
	h.stranger().get("/", "Cookie", "waybill_portal="+ofOperator).leadsToSignIn()
	h.stranger().get("/", "Authorization", "Bearer "+h.token(auth.Partner, "acme")).leadsToSignIn()
	h.stranger().get(base+"/console/", "Cookie", clerk.cookie+"; waybill_session="+ofClerk).want(303).has("Location", "/console/signin")
	clerk.get(base+"/api/partner/v4/messages", "bp-id", "acme").want(401)
	clerk.get(base+"/api/partner/v4/messages", "bp-id", "acme", "Authorization", "Bearer "+ofClerk).want(401)
}

func TestSigningOutOrInAgainVoidsACopyOfTheCookie(t *testing.T) {
	h := newHub(t)
	key := h.addAccount(auth.Partner, "acme", noLimits)
	clerk, colleague := h.signIn(key, ""), h.signIn(key, "")
	thief := *clerk
	clerk.post("/signout", nil).has("Set-Cookie", "Max-Age=0").leadsToSignIn().says("You have signed out")
	thief.get("/").leadsToSignIn().says("Your session has ended")
	thief.poll().want(401)
	thief.get("/files/"+string(h.publish("acme", "a.xml", "a")), "Range", "bytes=0-").want(401).says("Sign in")

	thief = *colleague
	colleague.get("/signin").says("You are signed in already", "acme")
	colleague.post("/signin", url.Values{"key": {key}}).follow().want(200)
	thief.get("/").leadsToSignIn()

	h.faulty.Store(true)
	colleague.post("/signout", nil).want(503).has("Set-Cookie", "Max-Age=0").says("This browser is signed out", "could not end its session")
}

func TestASessionRunsOut(t *testing.T) {
	h := newHub(t)
	key, db := h.addAccount(auth.Partner, "acme", noLimits), h.database()
	pass := func(d time.Duration) {
		must(db.Exec(`UPDATE web_session SET used_at = used_at - ?1, began_at = began_at - ?1`, d.Microseconds()))
	}
	idle, working := h.signIn(key, ""), h.signIn(key, "")
	for elapsed := 20 * time.Minute; elapsed < 12*time.Hour; elapsed += 20 * time.Minute {
		pass(20 * time.Minute)
		working.get("/files").want(200)
		switch elapsed {
		case 20 * time.Minute:
			idle.poll().want(200)
		case 40 * time.Minute:
			idle.poll().want(401) // a page that only keeps itself up to date is not in use
		}
	}
	pass(20 * time.Minute)
	working.submit("Order", "late.xml", "<a/>").leadsToSignIn().says("ended before that was finished")
	h.wantUploads("acme", 0)
}

func TestASessionEndsWithItsCredential(t *testing.T) {
	h := newHub(t)
	key := h.addAccount(auth.Partner, "acme", noLimits)
	byKey, byToken, disabled := h.signIn(key, ""), h.signIn(h.token(auth.Partner, "acme"), ""), h.clerk("globex", noLimits)

	_, _, err := h.Accounts.RemoveCredential(t.Context(), account.IDOf(account.KeyDigest(key)), intent)
	h.ok(err)
	byKey.poll().want(401)
	byToken.poll().want(200)
	must(h.Control.Revoke(t.Context(), auth.Partner, "acme", intent))
	byToken.get("/files").leadsToSignIn()

	h.disable("globex")
	disabled.upload("Order", "a.xml", "<a/>").want(401)
	must(h.Accounts.Enable(t.Context(), account.Key{Kind: auth.Partner, Name: "globex"}, intent))
	disabled.poll().want(401)
	h.wantUploads("globex", 0)
}

func TestAnotherSiteOrSessionChangesNothing(t *testing.T) {
	h := newHub(t)
	key := h.addAccount(auth.Partner, "acme", noLimits)
	clerk, id := h.signIn(key, ""), string(h.publish("acme", "a.xml", "a"))
	for _, otherSite := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://other.example"}} {
		clerk.upload("Order", "a.xml", "<a/>", otherSite...).want(403).says("another website")
		clerk.post("/signout", nil, otherSite...).want(403)
		h.stranger().post("/signin", url.Values{"key": {key}}, otherSite...).want(403)
		clerk.get("/files/"+id, otherSite...).want(403)
		clerk.get("/files", otherSite...).says("a.xml", "New")
	}

	clerk.get("/files/" + id).want(200)
	for _, formToken := range []string{"", h.clerk("globex", noLimits).formToken} {
		clerk.formToken = formToken
		clerk.poll().want(409)
		clerk.upload("Order", "a.xml", "<a/>").want(409)
		clerk.upload("Order", "a.xml", "<a/>", "Portal-Script", "").want(409)
		clerk.submit("Order", "a.xml", "<a/>").want(409).says("from an earlier sign-in")
		clerk.confirm(id).want(409)
	}
	h.wantUploads("acme", 0)
	clerk.get("/files").says("a.xml", "Downloaded")
}

func TestThePortalIsWhereItShouldBeAndIsConfined(t *testing.T) {
	h := newHub(t)
	v := h.stranger()
	for _, path := range []string{"", "/", "/files", "//x", "/static/../x"} {
		page := v.get(path)
		for page.status == 303 {
			page = page.has("Location", root+"/").follow()
		}
		page.want(200).says("Sign in").has("Content-Security-Policy", "default-src 'none'").has("Cache-Control", "no-store").has("X-Frame-Options", "DENY")
	}
	v.get("/nowhere").want(404).says("no such page")
	v.get("/static/nothing.js").want(404)
	v.get("/static/send.js").want(200).has("Content-Type", "text/javascript")
	v.get(h.listen(api.Clients) + root + "/signin").want(200)
	v.get(h.listen(api.Staff) + root + "/signin").want(404).says("the hub's other address")

	off := h.door.Options
	off.Portal = nil
	h.door = api.New(off)
	v.get(h.listen(api.Everyone) + root + "/").want(404).says("has no portal")
}
