package client

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/waybill/waybill/internal/lib/ascii"
	"github.com/waybill/waybill/internal/lib/plaintext"
)

// bareToken takes a token as it is pasted, or read from a file.
func bareToken(text string) (string, error) {
	words := strings.Fields(plaintext.Decode(text))
	if len(words) == 2 && strings.EqualFold(words[0], "Bearer") {
		words = words[1:]
	}
	if len(words) != 1 || !ascii.Visible(words[0]) {
		return "", errors.New("the token must be one word of ASCII, as `waybill token` prints it")
	}
	return words[0], nil
}

// Partners returns the ids that the token names, sorted. Checking the token is left to the hub.
func (c *Client) Partners() []string {
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser().ParseUnverified(c.options.Token, claims); err != nil {
		return nil
	}
	roles, _ := claims["bproles"].(map[string]any)
	return slices.Sorted(maps.Keys(roles))
}
