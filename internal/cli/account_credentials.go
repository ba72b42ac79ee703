package cli

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/cli/adminclient"
	"github.com/waybill/waybill/internal/lib/publickey"
)

func credentialsCommand() *cobra.Command {
	return group("credentials", "Give accounts API keys, certificates, SSH keys and an issuer's subjects", `  waybill credentials add --partner acme --api-key
  waybill credentials list --expiring`, addCredentialCommand(), listCredentialsCommand(), removeCredentialCommand())
}

// ownerFlags adds --partner and --app, of which at most one is taken. Without either, the name is zero.
func ownerFlags(command *cobra.Command) (owner func() (admin.AccountName, error)) {
	var partner, app string
	filterFlag(command, &partner, "partner", "the partner with this `id`")
	filterFlag(command, &app, "app", "the application with this `name`")
	command.MarkFlagsMutuallyExclusive("partner", "app")
	return func() (admin.AccountName, error) {
		switch flags := command.Flags(); {
		case flags.Changed("partner"):
			return accountName(auth.Partner, partner)
		case flags.Changed("app"):
			return accountName(auth.App, app)
		}
		return admin.AccountName{}, nil
	}
}

func addCredentialCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add (--partner ID | --app NAME) (--api-key | --ssh-key FILE | --cert FILE | --issuer URL --subject SUB)",
		Short: "Give an account one more way to sign in",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // it is not quoted, since it may be a secret
				return errors.New("this command takes only flags, and --api-key has no value: the hub makes the key")
			}
			return nil
		},
		Long: `Give an account one more way to sign in. Several are valid at once, so a rotation has no gap.

--api-key prints the new key alone, once: the hub keeps only its hash. Of a file only the public key or the
certificate is sent, and a file that holds a private key is refused.

A partner signs in at SFTP with an SSH key, or with an API key as the password, and at the portal with an API key.`,
		Example: `  waybill credentials add --partner acme --api-key --ttl 365d > acme.key
  waybill credentials add --partner acme --cert acme.pem
  waybill credentials add --partner acme --ssh-key id_ed25519.pub
  waybill credentials add --app billing --issuer https://login.example.com --subject 4f1c0a7e`,
	}
	var request admin.CredentialRequest
	var sshFile, certFile string
	flags, owner := command.Flags(), ownerFlags(command)
	flags.BoolVar(&request.APIKey, "api-key", false, "make a key, and print it")
	filterFlag(command, &sshFile, "ssh-key", "the public SSH key in this `file`, or - for standard input")
	filterFlag(command, &certFile, "cert", "the client certificate in this `file`, in PEM or DER, or - for standard input")
	filterFlag(command, &request.Issuer, "issuer", "take tokens of this `URL` from auth.issuers")
	filterFlag(command, &request.Subject, "subject", "take tokens whose sub claim is this `text`")
	flags.BoolVar(&request.Confirm, "confirm", false, "with --reason, take a subject although that renames a caller")
	ttl, reason := durationFlag(command, "ttl", 0, "how long it lasts (default: for good, or as long as the certificate)"), reasonFlag(command)
	command.MarkFlagsOneRequired("partner", "app")
	command.MarkFlagsOneRequired("api-key", "ssh-key", "cert", "issuer")
	command.MarkFlagsMutuallyExclusive("api-key", "ssh-key", "cert", "issuer")
	command.MarkFlagsRequiredTogether("issuer", "subject")
	return remote(command, orWaiting(func(s *session, _ []string) (err error) {
		if request.AccountName, err = owner(); err != nil {
			return err
		}
		if request.WithReason = *reason; flags.Changed("ttl") {
			request.TTL = ttl.String()
		}
		switch {
		case flags.Changed("ssh-key"):
			request.SSHKey, err = s.publicPart(sshFile, sshLine)
		case flags.Changed("cert"):
			request.Cert, err = s.publicPart(certFile, leafPEM)
		}
		if err != nil {
			return err
		}
		return s.addCredential(&request)
	}))
}

func sshLine(content []byte) (string, error) {
	key, err := publickey.ParseSSH(content)
	if err != nil {
		return "", err
	}
	return key.String(), nil
}

func leafPEM(content []byte) (string, error) {
	leaf, err := publickey.ParseCertificate(content)
	if err != nil {
		return "", err
	}
	return publickey.CertificatePEM(leaf), nil
}

// publicPart reads a file on this machine, so that nothing but what was understood is sent.
func (s *session) publicPart(name string, parse func([]byte) (string, error)) (string, error) {
	if strings.Contains(name, "PRIVATE KEY") { // the error of open would quote it
		return "", usage("that is a private key, and not the name of a file with a public one; nothing was sent")
	}
	content, err := s.readInput(name, publickey.MaxSize)
	if err != nil {
		return "", err
	}
	text, err := parse(content)
	if err != nil {
		return "", usage("%s was not sent: %w", name, err)
	}
	return text, nil
}

func (s *session) addCredential(request *admin.CredentialRequest) error {
	added, err := adminclient.Do(s.ctx, s.admin, admin.AddCredential, request)
	if waiting, waits := errors.AsType[*adminclient.WaitingError](err); waits && request.APIKey && waiting.APIKey == "" && !s.json {
		// The approval's id, which is printed for other actions, would be kept as the key.
		return exitWith(exitWaiting, "this was asked before, and its key was shown then; %s. If the key is lost, run `waybill approvals reject %s` and ask again", err.Error(), waiting.ApprovalID)
	}
	if err != nil {
		return err
	}
	defer s.notes(added.Notes)
	err = show(s, added, nil, func() {
		if added.APIKey == "" {
			s.say("%s", added.Done)
			return
		}
		s.say("%s", added.APIKey)
		s.note("%s The key is shown only this once.", added.Done)
	})
	if err != nil && added.APIKey != "" {
		return exitWith(exitFailure, "the key was made, but could not be printed, so run `waybill credentials remove %s`: %w", added.ID, err)
	}
	return err
}

const credentialColumns = "KIND,ADDED,LAST USED,EXPIRES,LABEL"

func credentialCells(c *admin.Credential) []string {
	return []string{string(c.Kind), moment(c.CreatedAt), orNever(c.LastUsed), endText(c), c.Label}
}

func endText(c *admin.Credential) string {
	switch {
	case c.Expired:
		return moment(c.ExpiresAt) + " (expired)"
	case c.Expiring:
		return moment(c.ExpiresAt) + " (expiring)"
	}
	return orNever(c.ExpiresAt)
}

func listCredentialsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List credentials, with when each was last used and when it expires", Args: cobra.NoArgs,
		Example: `  waybill credentials list --partner acme
  waybill credentials list --expiring`,
	}
	owner := ownerFlags(command)
	expiring := command.Flags().Bool("expiring", false, "only those that end within 30 days, or have ended, and have no successor")
	limit := command.Flags().Uint32("limit", defaultLimit, "read no further page of accounts after `N` credentials, or all with 0")
	return remote(command, func(s *session, _ []string) error {
		name, err := owner()
		if err != nil {
			return err
		}
		query := url.Values{"kind": {string(name.Kind)}, "name": {name.Name}}
		if *expiring {
			query.Set("expiring", "true")
		}
		list, err := s.credentials(query, int(*limit))
		return show(s, list, err, func() {
			table(s, "ID,ACCOUNT,"+credentialColumns, list.Credentials, func(c admin.Credential) []string {
				return append([]string{string(c.ID), string(c.Account.Kind) + " " + c.Account.Name}, credentialCells(&c)...)
			})
			if list.Next != "" {
				s.note("There are more accounts: raise --limit, or give --limit 0 for all.")
			} else if len(list.Credentials) == 0 {
				s.note("No credentials match.")
			}
		})
	})
}

// credentials follows the list across pages, until it has at least limit or, if that is zero, to its end.
func (s *session) credentials(query url.Values, limit int) (admin.CredentialList, error) {
	all := admin.CredentialList{Credentials: []admin.Credential{}}
	query.Set("size", strconv.Itoa(min(cmp.Or(limit, admin.MaxPage), admin.MaxPage)))
	for {
		query.Set("after", all.Next)
		page, err := adminclient.Get[admin.CredentialList](s.ctx, s.admin, "/credentials", query)
		all = admin.CredentialList{Credentials: append(all.Credentials, page.Credentials...), Next: page.Next}
		if err != nil || all.Next == "" || limit > 0 && len(all.Credentials) >= limit {
			return all, err
		}
	}
}

func removeCredentialCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "remove ID", Short: "End a credential on every node, by its id or, for an API key, by the key itself", Args: one("ID"),
		Example: `  waybill credentials remove 5c1e07b2a9d3f460 --reason "rotated"`,
	}
	confirm := command.Flags().Bool("confirm", false, "with --reason, remove a subject although that renames a caller")
	reason := reasonFlag(command)
	return remote(command, orWaiting(func(s *session, args []string) error {
		id, err := admin.ParseCredentialID(args[0])
		if err != nil {
			return usage("%w", err)
		}
		removed, err := adminclient.Do(s.ctx, s.admin, admin.RemoveCredential, &admin.RemovalRequest{ID: id, Confirm: *confirm, WithReason: *reason})
		defer s.notes(removed.Notes)
		return show(s, removed, err, func() { s.say("%s", removed.Done) })
	}))
}
