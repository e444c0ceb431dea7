package agentcli

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/internal/wire"
)

var quotedStatus = regexp.MustCompile(`(?:status:?|API Error:) ([45]\d\d)\b`)

// categorize reads a failure that a program put in its own words, or quoted.
func categorize(status int, message string) *provider.Error {
	if m := quotedStatus.FindStringSubmatch(message); status == 0 && m != nil {
		status, _ = strconv.Atoi(m[1])
	}
	failure := wire.Categorize(status, nil, []byte(message))
	switch text := strings.ToLower(message); {
	case wire.ContainsAny(text, "hit your usage limit", "hit your limit", "usage limit reached", "quota exceeded", "out of credits"):
		failure.Category = provider.Quota
	case wire.ContainsAny(text, "ran out of room", "input exceeds the maximum length"):
		failure.Category = provider.ContextOverflow
	case status != 0 || failure.Category != provider.Unavailable: // known already
	case wire.ContainsAny(text, "not logged in", "/login", "sign in again", "authentication_failed"):
		failure.Category = provider.Auth
	case wire.ContainsAny(text, "timed out", "idle timeout"):
		failure.Category = provider.Timeout
	case wire.ContainsAny(text, "unknown option", "unexpected argument"):
		failure.Message = "the program may be too old; update it: " + failure.Message
	}
	return failure
}

// count reads a number of tokens.
func count(usage gjson.Result, name string) int { return wire.Count(usage.Get(name)) }

// event returns nothing for a line that is not whole JSON, such as a warning
// or the last line of a killed program.
func event(line []byte) gjson.Result {
	if !json.Valid(line) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(line)
}
