package postgres

import (
	"fmt"
	"strings"
	"testing"
)

func TestJDBCParametersAreTranslated(t *testing.T) {
	t.Parallel()
	const base = "postgres://u:a?ssl=b@h/d?"
	for _, c := range []struct{ query, want, schema, risk string }{
		{query: "sslmode=disable&options=-c%20a%3Db&TimeZone=UTC", want: "sslmode=disable&options=-c%20a%3Db&TimeZone=UTC"},
		{query: "currentSchema=Data,public", schema: "data"},
		{query: "currentSchema=%22My,Data%22,public", schema: "My,Data"},
		{query: "targetServerType=master", want: "target_session_attrs=read-write"},
		{query: "target_session_attrs=any&targetServerType=preferSecondary", want: "target_session_attrs=prefer-standby&target_session_attrs=any"},
		{query: "ApplicationName=my+hub&loginTimeout=3", want: "application_name=my%20hub&connect_timeout=3"},
		{query: "ssl=false"},
		{query: "ssl", want: "ssl=true", risk: "sslmode=verify-full"},
		{query: "sslmode=verify-full&ssl=true", want: "sslmode=verify-full"},
		{query: "prepareThreshold=0&tcpKeepAlive=true", risk: "prepareThreshold, tcpKeepAlive"},
	} {
		got, err := translateJDBC(base + c.query)
		check(t, err)
		if got.url != base+c.want || string(got.schema) != c.schema ||
			(c.risk == "") != (got.risks == nil) || !strings.Contains(fmt.Sprint(got.risks), c.risk) {
			t.Errorf("%s became %+v, want %+v", c.query, got, c)
		}
	}
	for query, want := range map[string]string{
		"ssl=maybe": "true or false", "targetServerType=leader": "must be primary",
		"sslfactory=org.postgresql.ssl.NonValidatingFactory": "sslmode", "wrapperPlugins=iam": "password",
	} {
		_, err := translateJDBC(base + query)
		wantError(t, err, want)
	}
}

func FuzzTranslateJDBC(f *testing.F) {
	f.Add("postgres://u:p@h/d?currentSchema=%22a&ssl&connectTimeout=1&x=y")
	f.Fuzz(func(t *testing.T, url string) {
		once, err := translateJDBC(url)
		if err != nil || !strings.HasPrefix(url, "postgres://u:p@h/") {
			return
		}
		if twice, err := translateJDBC(once.url); err != nil || twice.url != once.url {
			t.Errorf("%q became %q, and then %q (%v)", url, once.url, twice.url, err)
		}
	})
}
