package server

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server/internal/access"
)

// AccessSettings are what [Access.Configure] can change while the server runs. docs/callers.md describes them.
type AccessSettings struct {
	// Callers are by name. An entry named "default" has no token, and limits those of [Options.CallTokens].
	Callers map[string]Caller
	// ApprovalExpiry is how long an approval waits for its answer, and then for its call. The default is an hour.
	ApprovalExpiry time.Duration
}

// Caller is a person or a program with a token of its own.
type Caller struct {
	// Token is its bearer token. TokenSHA256, the token's digest in hexadecimal, can stand in for it.
	Token, TokenSHA256 string
	// Role is "caller", which is the default, "viewer", "approver" or "admin".
	Role string
	// Tools are the tools, skills, prompts and resources that it may reach, as
	// globs such as "crm/*". If nil, all are allowed.
	Tools []string
	// Agents are the agents that it may run. If nil, those without AutoApprove are allowed.
	Agents []string
	Rate   Rate
	// SelfApprove lets it confirm its own risky calls, as the generated token of its role can.
	SelfApprove bool
}

// Rate allows so many Calls in each Period. The zero value is no limit.
type Rate struct {
	Calls  int
	Period time.Duration
}

// UnmarshalText reads a rate such as "60/m".
func (r *Rate) UnmarshalText(text []byte) error {
	const day = 24 * time.Hour
	periods := map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hour": time.Hour, "d": day, "day": day,
	}
	number, unit, _ := strings.Cut(string(text), "/")
	calls, err := strconv.Atoi(strings.TrimSpace(number))
	period, known := periods[strings.TrimSpace(unit)]
	if err != nil || calls < 1 || !known {
		return errors.New("must be a number of calls from 1 up in a second, minute, hour or day, such as 5/s, 60/m, 500/h or 2000/d")
	}
	*r = Rate{calls, period}
	return nil
}

// shortToken is the length under which a token draws an alert.
const shortToken = 8

// Access has a server's named callers. It is safe for concurrent use.
type Access struct {
	host           *host.Host
	table          *access.Table
	approvalExpiry atomic.Int64
}

// NewAccess returns the callers of h, for [Options.Access].
func NewAccess(h *host.Host, settings AccessSettings) (*Access, error) {
	a := &Access{host: h, table: access.NewTable()}
	if err := a.Configure(settings); err != nil {
		return nil, err
	}
	return a, nil
}

// Configure replaces the settings. A caller that is gone, or whose token or role has changed,
// loses its streams, runs, MCP sessions and passes. After an error the old settings stay in force.
func (a *Access) Configure(settings AccessSettings) error {
	if err := settings.Check(); err != nil {
		return err
	}
	entries := map[string]access.Entry{}
	for name, c := range settings.Callers {
		a.host.Redact(c.Token)
		entries[name] = access.Entry{Token: c.digest(), Role: cmp.Or(c.Role, access.RoleCaller), Rule: access.Rule{
			Tools: slices.Clone(c.Tools), Agents: slices.Clone(c.Agents), Calls: c.Rate.Calls, Period: c.Rate.Period, SelfApprove: c.SelfApprove,
			ShortToken: c.Token != "" && len(c.Token) < shortToken,
		}}
	}
	a.approvalExpiry.Store(int64(cmp.Or(settings.ApprovalExpiry, time.Hour)))
	a.table.Set(entries)
	return nil
}

// digest is zero unless c has a token, or the digest of one.
func (c Caller) digest() (digest access.Digest) {
	if c.Token != "" {
		return access.DigestOf(c.Token)
	}
	if decoded, err := hex.DecodeString(c.TokenSHA256); err == nil && len(decoded) == len(digest) {
		return access.Digest(decoded)
	}
	return digest
}

var callerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

// Check reports every problem of the settings, each with its key in config.yaml. None quotes a token.
func (s AccessSettings) Check() error {
	var problems []error
	if s.ApprovalExpiry < 0 {
		problems = append(problems, errors.New("approvals.expire: must not be negative"))
	}
	owners := map[access.Digest]string{}
	for _, name := range slices.Sorted(maps.Keys(s.Callers)) {
		c := s.Callers[name]
		found := c.problems(name)
		if owner, taken := owners[c.digest()]; taken && c.digest() != (access.Digest{}) {
			found = append(found, fmt.Sprintf(`: has the token of %s; "plughost token %s" makes one of its own`, owner, name))
		}
		owners[c.digest()] = name
		for _, problem := range found {
			problems = append(problems, fmt.Errorf("callers.%s%s", name, problem))
		}
	}
	return errors.Join(problems...)
}

// problems returns texts that follow the caller's key.
func (c Caller) problems(name string) (found []string) {
	require := func(ok bool, format string, args ...any) {
		if !ok {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	require(callerName.MatchString(name), ": a name has at most 64 letters, digits and ._@- and begins with a letter or a digit")
	switch name {
	case host.AdminCaller:
		require(false, `: is the name of the generated admin token; choose another, with "role: admin"`)
	case host.DefaultCaller:
		require(c.Token == "" && c.TokenSHA256 == "" && cmp.Or(c.Role, access.RoleCaller) == access.RoleCaller,
			": is the name of the generated call token, so it takes no token and no role; choose another name")
	default:
		require(c.Token != "" || c.TokenSHA256 != "", `: needs token or token_sha256; "plughost token %s" makes one`, name)
	}
	require(c.Token == "" || c.TokenSHA256 == "", ": has both token and token_sha256; remove one")
	require(!strings.ContainsFunc(c.Token, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), `.token: must be one word, without "Bearer"`)
	require(c.TokenSHA256 == "" || c.digest() != access.Digest{}, ".token_sha256: must be the 64 hexadecimal digits of the token's SHA-256; the token itself goes under token")
	require(slices.Contains([]string{"", access.RoleCaller, access.RoleViewer, access.RoleApprover, access.RoleAdmin}, c.Role),
		".role: must be caller, viewer, approver or admin")
	require(c.Rate == Rate{} || c.Rate.Calls > 0 && c.Rate.Period > 0, ".rate: must have a number of calls and a period")
	for _, pattern := range c.Tools {
		_, err := path.Match(pattern, "")
		whole := !slices.Contains(strings.Split(pattern, "/"), "") && !strings.ContainsAny(pattern, "{},|!") && !strings.HasPrefix(pattern, "category:")
		require(err == nil && whole, ".tools: %q is not a name such as crm/search, or a pattern such as crm/*", pattern)
	}
	return found
}
