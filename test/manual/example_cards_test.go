//go:build unix

package manual_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const cardNumber = "4111111111111111"

type processor struct {
	mock
	secret string
	// charged has the amounts that stand, and reversals the original of each reversal that came.
	charged   map[string]int
	reversals []string
}

func (p *processor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // one that was cut short fails its signature
	var got struct {
		Original string
		Amount   int
		Card     struct{ Number, CVV string }
	}
	switch err := json.Unmarshal(body, &got); {
	case !p.isSigned(r, body):
		p.refuse(w, http.StatusUnauthorized, "a wrong signature")
	case err == nil && r.URL.Path == "/charges" && got.Card.Number == cardNumber && got.Card.CVV == "737":
		ref := r.Header.Get("X-Request-Ref")
		p.executed = append(p.executed, ref)
		p.charged[ref] += got.Amount
		p.answer(w, http.StatusOK, "application/json", fmt.Sprintf(`{"code":"00","approval":"A%d"}`, len(p.executed)))
	case err == nil && r.URL.Path == "/reversals":
		p.answer(w, http.StatusOK, "application/json", fmt.Sprintf(`{"code":%q}`, p.reverse(got.Original, got.Amount)))
	default:
		p.refuse(w, http.StatusBadRequest, "neither a charge nor a reversal")
	}
}

func (p *processor) isSigned(r *http.Request, body []byte) bool {
	stamp := r.Header.Get("X-Timestamp")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	mac := hmac.New(sha256.New, []byte(p.secret))
	fmt.Fprintf(mac, "%s.%s.%s.%s", stamp, r.Method, r.RequestURI, body)
	return err == nil && time.Since(time.Unix(seconds, 0)).Abs() < 5*time.Minute && r.Header.Get("X-Signature") == fmt.Sprintf("%x", mac.Sum(nil))
}

func (p *processor) reverse(original string, amount int) (code string) {
	p.reversals = append(p.reversals, original)
	switch {
	case len(p.reversals) == 1:
		return "91"
	case !slices.Contains(p.executed, original):
		return "25"
	case p.charged[original] == amount:
		delete(p.charged, original)
	}
	return "00"
}

func followCardsExample(r *reader) {
	cards := &processor{secret: r.newSecret("cards.secret"), charged: map[string]int{}}
	cards.listen(r, bankAddress, cards)
	r.startExample()
	r.runAsShown(r.take())
	r.runAsShown(r.take())
	equal(r, "the operator sees the card", strings.Contains(r.runAsShown(r.take()), cardNumber), false)

	cards.dropNextAnswer()
	r.runAsShown(r.take())
	r.nextUntilDone()

	cards.wantExecuted(r, "sale-1", "sale-2")
	cards.locked(func() {
		equal(r, "what stands", fmt.Sprint(cards.charged), "map[sale-1:1250]")
		equal(r, "what was reversed", fmt.Sprint(slices.Compact(cards.reversals)), "[sale-2]")
	})
	r.wantNowhere(cardNumber)
	r.wantNowhere(cards.secret)
}
