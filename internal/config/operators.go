package config

import (
	"slices"
	"strings"
)

// ApprovalWord names, in operators.approve, a family of actions.
type ApprovalWord string

// The words. No action has ApproveReconcile yet.
const (
	ApproveSettle      ApprovalWord = "settle"
	ApproveReprocess   ApprovalWord = "reprocess"
	ApproveCancel      ApprovalWord = "cancel"
	ApproveResolve     ApprovalWord = "resolve"
	ApprovePurge       ApprovalWord = "purge"
	ApproveReverse     ApprovalWord = "reverse"
	ApproveReconcile   ApprovalWord = "reconcile"
	ApproveResume      ApprovalWord = "resume"
	ApproveRelease     ApprovalWord = "release"
	ApproveRescan      ApprovalWord = "rescan"
	ApproveSeen        ApprovalWord = "seen"
	ApproveErase       ApprovalWord = "erase"
	ApproveRetry       ApprovalWord = "retry"
	ApprovePark        ApprovalWord = "park"
	ApproveDrop        ApprovalWord = "drop"
	ApproveAccounts    ApprovalWord = "accounts"
	ApproveCredentials ApprovalWord = "credentials"
	ApproveRotate      ApprovalWord = "rotate"
)

// ApprovalWords are all that operators.approve takes.
var ApprovalWords = []ApprovalWord{
	ApproveSettle, ApproveReprocess, ApproveCancel, ApproveResolve, ApprovePurge, ApproveReverse, ApproveReconcile, ApproveResume,
	ApproveRelease, ApproveRescan, ApproveSeen, ApproveErase, ApproveRetry, ApprovePark, ApproveDrop,
	ApproveAccounts, ApproveCredentials, ApproveRotate,
}

// onlyStopping are the actions that someone may expect to be words.
var onlyStopping = []ApprovalWord{"pause", "revoke", "disable"}

// Operators says which actions need a second person, and who counts as one.
type Operators struct {
	Approve []ApprovalWord `yaml:"approve"`
	// Issuer, if set, is the only one whose people may ask or approve.
	Issuer string `yaml:"issuer"`
}

// NeedApproval reports whether Approve has one of the words.
func (o Operators) NeedApproval(words ...ApprovalWord) bool {
	return slices.ContainsFunc(words, func(word ApprovalWord) bool { return slices.Contains(o.Approve, word) })
}

// check also brings the words into lower case.
func (o *Operators) check(r *report, c *Config) {
	r.checkNotEmptied("operators.approve", len(o.Approve))
	for i, given := range o.Approve {
		word := ApprovalWord(strings.ToLower(string(given)))
		switch key := itemKey("operators.approve", i); {
		case slices.Contains(onlyStopping, word):
			r.refuse(key, "%q only stops things, and so never waits: in an emergency one person must be enough", given)
		case !slices.Contains(ApprovalWords, word):
			r.refuse(key, "%q is not one of %v", given, ApprovalWords)
		}
		o.Approve[i] = word
	}
	if slices.Contains(o.Approve, ApproveReprocess) && !slices.Contains(o.Approve, ApproveSettle) {
		r.warn("operators.approve", "the hub may send a transaction again once it is settled as not executed, so one person can do what reprocess guards: add settle")
	}
	if slices.Contains(o.Approve, ApproveCancel) && !slices.Contains(o.Approve, ApproveDrop) {
		r.warn("operators.approve", "a message whose route's event is dropped never reaches its backend, so one person can do what cancel guards: add drop")
	}
	o.checkIssuer(r, c)
}

func (o *Operators) checkIssuer(r *report, c *Config) {
	var trusted []string
	for _, issuer := range c.Auth.Issuers {
		trusted = append(trusted, issuer.Issuer)
	}
	if oidc := c.Console.OIDC; oidc != nil && !slices.Contains(trusted, oidc.Issuer) {
		trusted = append(trusted, oidc.Issuer)
	}
	if c.Auth.Local.Enabled {
		trusted = append(trusted, LocalIssuer)
	}
	switch {
	case o.Issuer != "" && !slices.Contains(trusted, o.Issuer):
		r.refuse("operators.issuer", "the hub takes no token of %q, so nobody could ask or approve: it trusts %q", o.Issuer, trusted)
	case len(o.Approve) == 0:
		if o.Issuer != "" {
			r.warn("operators.issuer", "it has no effect without operators.approve")
		}
	case c.Auth.Local.Enabled && (o.Issuer == "" || o.Issuer == LocalIssuer):
		r.warn("operators.approve", "whoever can read the hub's token key can make tokens for two names, and so approve alone: set operators.issuer to your identity provider")
	case o.Issuer == "" && len(trusted) > 1:
		r.warn("operators.approve", "a person whom two issuers know by different names can approve alone: set operators.issuer to one of them")
	}
}
