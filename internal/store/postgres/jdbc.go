package postgres

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// jdbcRenamed are JDBC's parameters that the driver knows under another name.
var jdbcRenamed = map[string]string{
	"ApplicationName": "application_name",
	"connectTimeout":  "connect_timeout",
	"loginTimeout":    "connect_timeout",
	"channelBinding":  "channel_binding",
	"sslNegotiation":  "sslnegotiation",
}

// jdbcServerTypes gives target_session_attrs for targetServerType.
var jdbcServerTypes = map[string]string{
	"any": "any", "primary": "read-write", "master": "read-write", "preferPrimary": "read-write",
	"secondary": "standby", "slave": "standby", "preferSecondary": "prefer-standby", "preferSlave": "prefer-standby",
}

// jdbcTuning are parameters that only tune the Java driver. None bears on security.
var jdbcTuning = []string{
	"adaptiveFetch", "assumeMinServerVersion", "autosave", "binaryTransfer", "cancelSignalTimeout", "characterEncoding",
	"charSet", "cleanupSavepoints", "defaultRowFetchSize", "escapeSyntaxCallMode", "hostRecheckSeconds", "loadBalanceHosts",
	"loggerFile", "loggerLevel", "logServerErrorDetail", "logUnclosedConnections", "preferQueryMode",
	"preparedStatementCacheQueries", "preparedStatementCacheSizeMiB", "prepareThreshold", "readOnly", "readOnlyMode",
	"receiveBufferSize", "reWriteBatchedInserts", "sendBufferSize", "socketTimeout", "stringtype", "tcpKeepAlive",
	"tcpNoDelay", "useUnicode",
}

const (
	useSSLMode     = "names a Java class: remove it, and use sslmode and sslrootcert"
	withoutWrapper = "belongs to the AWS JDBC wrapper: remove it, sign in with a password, and name the cluster's writer endpoint"
)

// jdbcRefused are parameters that cannot be dropped unseen, with what to do instead.
var jdbcRefused = map[string]string{
	"sslfactory": useSSLMode, "sslfactoryarg": useSSLMode, "sslhostnameverifier": useSSLMode,
	"sslpasswordcallback":           "names a Java class: remove it, and use sslpassword",
	"authenticationPluginClassName": "names a Java class: remove it, and sign in with a password or a certificate",
	"socketFactory":                 "names a Java class: remove it, and name a host and port that this machine can reach",
	"wrapperPlugins":                withoutWrapper, "wrapperDialect": withoutWrapper,
}

// translation is a URL without the parameters that only JDBC knows. The server
// would take them for settings, and refuse the connection.
type translation struct {
	url string
	// schema is from currentSchema.
	schema schemaName
	// risks name what does not work as it does in JDBC.
	risks []Risk
}

// translateJDBC leaves every other byte of the URL as it is. Its messages show no value.
func translateJDBC(raw string) (t translation, err error) {
	start := queryStart(raw)
	if start < 0 {
		return translation{url: raw}, nil
	}
	pairs := strings.Split(raw[start:], "&")
	hasMode := func(prefix string) bool {
		return slices.ContainsFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, "sslmode="+prefix) })
	}
	// The last of a name wins, so what the URL says in the driver's own words goes last.
	var translated, kept, ignored []string
	for _, pair := range pairs {
		switch name, value, _ := strings.Cut(pair, "="); {
		case name == "currentSchema":
			t.schema = firstSchema(value)
		case name == "targetServerType":
			attrs, known := jdbcServerTypes[value]
			if !known {
				return t, fmt.Errorf("the URL's %s must be primary, secondary, preferSecondary or any", name)
			}
			translated = append(translated, "target_session_attrs="+attrs)
		case name == "ssl":
			switch value = strings.ToLower(value); {
			case value != "true" && value != "false" && value != "":
				return t, fmt.Errorf("the URL's %s must be true or false; sslmode says more", name)
			case value == "false", hasMode("verify-"): // after sslmode, the driver's ssl=true would switch the check off
			default:
				kept = append(kept, "ssl=true")
				if !hasMode("") {
					t.risks = append(t.risks, Risk{
						"ssl=true in the URL encrypts, but unlike in JDBC it does not check the server's name",
						"write sslmode=verify-full, with sslrootcert for a private authority",
					})
				}
			}
		case jdbcRenamed[name] != "":
			translated = append(translated, jdbcRenamed[name]+"="+strings.ReplaceAll(value, "+", "%20"))
		case jdbcRefused[name] != "":
			return t, fmt.Errorf("the URL's %s %s", name, jdbcRefused[name])
		case slices.Contains(jdbcTuning, name):
			ignored = append(ignored, name)
		default:
			kept = append(kept, pair)
		}
	}
	if len(ignored) > 0 {
		t.risks = append(t.risks, Risk{"the URL has parameters that only JDBC knows, and that have no effect: " + strings.Join(ignored, ", "), "remove them"})
	}
	t.url = raw[:start] + strings.Join(append(translated, kept...), "&")
	return t, nil
}

// queryStart finds the parameters as the driver does, which lets a password hold "?".
func queryStart(raw string) int {
	_, rest, _ := strings.Cut(raw, "://")
	if at := strings.IndexAny(rest, "@/"); at >= 0 {
		rest = rest[at:]
	}
	_, query, found := strings.Cut(rest, "?")
	if !found {
		return -1
	}
	return len(raw) - len(query)
}

// firstSchema reads currentSchema as the search_path that JDBC makes of it.
func firstSchema(value string) schemaName {
	if decoded, err := url.QueryUnescape(value); err == nil {
		value = decoded
	}
	value = strings.TrimSpace(value)
	if quoted, found := strings.CutPrefix(value, `"`); found {
		name, _, _ := strings.Cut(quoted, `"`)
		return schemaName(name)
	}
	name, _, _ := strings.Cut(value, ",")
	return schemaName(strings.ToLower(strings.TrimSpace(name)))
}
