package console

import (
	"slices"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/server/problem"
)

// credentialKinds name their forms too.
var credentialKinds = []account.CredentialKind{account.APIKey, account.Certificate, account.SSHKey, account.Subject}

var credentialEffects = map[account.CredentialKind]string{
	account.APIKey:      "The hub makes a key, shows it once on the next page, and keeps only its hash. A partner's key also signs in at the portal, and at SFTP as the password.",
	account.Certificate: "Whoever has this certificate's private key signs in as the account, until the certificate expires.",
	account.SSHKey:      "Whoever has this key's private half signs in at SFTP as the partner, with the partner's id as the user. The hub keeps the key's fingerprint.",
	account.Subject:     "That issuer's tokens for this subject sign in as the account, whatever roles they carry.",
}

// justMade is how long the form for a key points out the last one, as to someone who has gone back to it.
const justMade = time.Hour

func (v *call) prepareCredential(form *accountForm, kind account.CredentialKind) error {
	if !slices.Contains(credentialKinds, kind) {
		return errNoPage
	}
	form.Title, form.Effect, form.action = "Add "+admin.CredentialNoun(kind), credentialEffects[kind], admin.AddCredential.Action
	form.Issuers = v.Hub.SignIn.Issuers
	form.Typed.Set("opened", form.Account.AsOf.Format(time.RFC3339Nano))
	for _, c := range form.Account.Credentials {
		if kind == account.APIKey && c.Kind == kind && form.Account.AsOf.Sub(c.CreatedAt) < justMade {
			form.Notes = append(form.Notes, "The "+c.String()+" was made "+age(c.CreatedAt)+" ago. This makes another.")
		}
	}
	if kind == account.Certificate && !v.Hub.SignIn.ClientCerts {
		form.Notes = append(form.Notes, "This needs tls.client_certs in the hub's config, which is off.")
	}
	if kind == account.SSHKey && form.Account.Kind != auth.Partner {
		form.Notes = append(form.Notes, "Only partners use SFTP, so an application's SSH key signs in nowhere.")
	}
	form.request = func(why admin.WithReason) (_ admin.Request, err error) {
		request := &admin.CredentialRequest{AccountName: form.Account.AccountName, TTL: strings.TrimSpace(v.field("ttl")), WithReason: why}
		switch kind {
		case account.APIKey:
			// A reload sends the form again with the same time, and so makes no second key.
			request.APIKey = true
			if request.UnlessKeySince, err = time.Parse(time.RFC3339Nano, v.field("opened")); err != nil {
				return nil, problem.New(problem.InvalidRequest, "the form is damaged: open its page again")
			}
		case account.Certificate:
			request.Cert = v.field("file")
		case account.SSHKey:
			request.SSHKey = v.field("file")
		default:
			request.Issuer, request.Subject, request.Confirm = v.field("issuer"), v.field("subject"), v.confirmed("subject")
		}
		return request, nil
	}
	return nil
}

func (v *call) prepareRemoval(form *accountForm) error {
	i := slices.IndexFunc(form.Account.Credentials, func(c admin.Credential) bool { return string(c.ID) == v.query("id") })
	if i < 0 {
		return problem.New(problem.NotFound, "the account has no such credential: it may have been removed already")
	}
	c := form.Account.Credentials[i]
	form.Title, form.action, form.Final = "Remove "+admin.CredentialNoun(c.Kind), admin.RemoveCredential.Action, c.Kind == account.APIKey
	form.Effect = "No node takes the " + c.String() + " for this account any more."
	if v.Hub.Readmits(c, form.Account.Disabled) {
		form.Effect, form.Waits = form.Effect+" "+v.Hub.ReadmissionEffect(), v.Hub.Waits(admin.AddCredential.Action)
	}
	if !c.LastUsed.IsZero() {
		form.Notes = []string{"It was last used " + age(c.LastUsed) + " ago."}
	}
	form.request = func(why admin.WithReason) (admin.Request, error) {
		return &admin.RemovalRequest{ID: c.ID, Confirm: v.request.PostForm.Has("confirm"), WithReason: why}, nil
	}
	return nil
}

type newKeyView struct {
	Account accountRow
	Key     string
	// Asked is set if the key waits for approval, and Notice otherwise.
	Asked  *admin.Asked
	Notice notice
}

// showKey answers the form itself, since a redirect would have to keep the key somewhere.
func (v *call) showKey(view newKeyView) error {
	return render(v, page{Template: "account-key", Title: "New API key", Secret: true}, view)
}
