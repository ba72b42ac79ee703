package portal_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/html"

	"github.com/waybill/waybill/test/testenv"
)

// visitor is a browser that follows no redirect by itself.
type visitor struct {
	*hub
	cookie, formToken string
}

func (h *hub) stranger() *visitor { return &visitor{hub: h} }

func (h *hub) trySignIn(key, partner string) answer {
	return h.stranger().post("/signin", url.Values{"key": {key}, "partner": {partner}})
}

func (h *hub) signIn(key, partner string) *visitor {
	h.t.Helper()
	v := h.trySignIn(key, partner).want(303).visitor
	v.formToken = v.home().find(`data-form-token="([^"]+)"`)
	return v
}

func (v *visitor) home() answer {
	v.t.Helper()
	page := v.get("/")
	if page.status == 303 {
		page = page.follow()
	}
	return page.want(200)
}

// request takes a path below the portal, a path that begins with the base path, or a URL. Headers are names and values in turn.
func (v *visitor) request(method, path string, body io.Reader, headers ...string) *http.Request {
	if !strings.HasPrefix(path, "http:") {
		if !strings.HasPrefix(path, base+"/") {
			path = root + path
		}
		path = v.url + path
	}
	r := must(http.NewRequestWithContext(v.t.Context(), method, path, body))
	r.Header.Set("Cookie", v.cookie)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

var transport = &http.Transport{DisableKeepAlives: true}

func (v *visitor) do(method, path, body string, headers ...string) answer {
	return v.read(must(transport.RoundTrip(v.request(method, path, strings.NewReader(body), headers...))))
}

func (v *visitor) read(response *http.Response) answer {
	defer response.Body.Close()
	for _, cookie := range response.Cookies() {
		v.cookie = cookie.Name + "=" + cookie.Value
	}
	return answer{v, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (v *visitor) get(path string, headers ...string) answer {
	return v.do("GET", path, "", headers...)
}

func (v *visitor) post(path string, form url.Values, headers ...string) answer {
	return v.do("POST", path, form.Encode(), append([]string{"Content-Type", "application/x-www-form-urlencoded"}, headers...)...)
}

// poll is the request by which a page keeps itself up to date.
func (v *visitor) poll() answer {
	return v.get("/", "Portal-Script", "unattended", "Portal-Form-Token", v.formToken)
}

func (v *visitor) uploadHeaders(kind, name string) []string {
	return []string{"Portal-Script", "attended", "Portal-Form-Token", v.formToken, "Portal-File-Kind", url.PathEscape(kind), "Portal-File-Name", url.PathEscape(name)}
}

// upload sends a file as the script does.
func (v *visitor) upload(kind, name, body string, headers ...string) answer {
	return v.do("POST", "/upload", body, append(v.uploadHeaders(kind, name), headers...)...)
}

// form returns what a browser without the script sends. Files are names and contents in turn.
func (v *visitor) form(kind string, files ...string) (contentType, body string) {
	var encoded bytes.Buffer
	form := multipart.NewWriter(&encoded)
	v.ok(form.WriteField("form_token", v.formToken))
	v.ok(form.WriteField("kind", kind))
	for i := 0; i < len(files); i += 2 {
		io.WriteString(must(form.CreateFormFile("file", files[i])), files[i+1])
	}
	v.ok(form.Close())
	return form.FormDataContentType(), encoded.String()
}

func (v *visitor) submit(kind string, files ...string) answer {
	contentType, body := v.form(kind, files...)
	return v.do("POST", "/", body, "Content-Type", contentType)
}

func (v *visitor) confirm(id string) answer {
	return v.post("/files/"+id+"/confirm", url.Values{"form_token": {v.formToken}})
}

// partial is a POST of which only a beginning has been sent.
type partial struct {
	*visitor
	conn *net.TCPConn
}

// begin returns once the hub is reading the body.
func (v *visitor) begin(path, start string, length int, headers ...string) partial {
	v.t.Helper()
	r := v.request("POST", path, nil, headers...)
	conn := must(net.Dial("tcp", r.URL.Host)).(*net.TCPConn)
	v.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n", r.URL.Path, r.URL.Host, length)
	v.ok(r.Header.Write(conn))
	io.WriteString(conn, "\r\n")
	if status := must(http.ReadResponse(bufio.NewReader(conn), nil)).StatusCode; status != http.StatusContinue {
		v.t.Fatalf("the body was not asked for: %d", status)
	}
	io.WriteString(conn, start)
	return partial{v, conn}
}

func (p partial) answer() answer {
	return p.read(must(http.ReadResponse(bufio.NewReader(p.conn), nil)))
}

// cut ends the body early, and still listens.
func (p partial) cut() answer {
	p.ok(p.conn.CloseWrite())
	return p.answer()
}

// awaits returns the page once it has these phrases, in this order.
func (v *visitor) awaits(path string, phrases ...string) (page answer) {
	v.t.Helper()
	testenv.Eventually(v.t, fmt.Sprintf("%s says %q", path, phrases), func() bool {
		page = v.get(path).want(200)
		return page.missing(phrases) == ""
	})
	return page
}

type answer struct {
	*visitor
	status int
	header http.Header
	body   string
}

func (a answer) want(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("status %d, want %d: %s %s", a.status, status, a.header.Get("Location"), a.text())
	}
	return a
}

// text is what a parser of HTML takes for text.
func (a answer) text() string {
	var text strings.Builder
	for node := range must(html.Parse(strings.NewReader(a.body))).Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data + " ")
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func (a answer) missing(phrases []string) string {
	rest, found := a.text(), false
	for _, phrase := range phrases {
		if _, rest, found = strings.Cut(rest, phrase); !found {
			return phrase
		}
	}
	return ""
}

// says wants these phrases as text, in this order.
func (a answer) says(phrases ...string) answer {
	a.t.Helper()
	if phrase := a.missing(phrases); phrase != "" {
		a.t.Fatalf("%q is missing, or out of order, in: %s", phrase, a.text())
	}
	return a
}

// lacks looks at the text and the markup.
func (a answer) lacks(phrase string) answer {
	a.t.Helper()
	if strings.Contains(a.text(), phrase) {
		a.t.Fatalf("%q is in: %s", phrase, a.text())
	}
	return a.lacksMarkup(phrase)
}

func (a answer) lacksMarkup(markup string) answer {
	a.t.Helper()
	if at := strings.Index(a.body, markup); at >= 0 {
		a.t.Fatalf("the page has %.300s", a.body[at:])
	}
	return a
}

func (a answer) has(header, part string) answer {
	a.t.Helper()
	if got := a.header.Get(header); !strings.Contains(got, part) {
		a.t.Fatalf("%s is %q, which lacks %q", header, got, part)
	}
	return a
}

func (a answer) find(pattern string) string {
	a.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if match == nil {
		a.t.Fatalf("nothing matches %s in: %s", pattern, a.body)
	}
	return html.UnescapeString(match[1])
}

func (a answer) click(label string) answer {
	a.t.Helper()
	return a.get(a.find(`href="([^"#]+)[^"]*"[^>]*>` + regexp.QuoteMeta(label) + `<`)).want(200)
}

func (a answer) follow() answer {
	a.t.Helper()
	return a.get(a.want(303).header.Get("Location"))
}

func (a answer) leadsToSignIn() answer {
	a.t.Helper()
	return a.want(303).has("Location", root+"/signin").follow().want(200)
}
