package database

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// No error here quotes the URL. In one that is malformed, any part may be a piece of the password.
var (
	errNotURL  = errors.New("must be a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE")
	errEscapes = fmt.Errorf("%w, with any of @ / ? # & %% and spaces in the password percent-encoded, as in %%40 for @", errNotURL)
)

// parameters are those of libpq that pgx knows, and search_path. It would send any other to the server.
const parameters = "application_name channel_binding connect_timeout dbname host options passfile password port search_path " +
	"sslcert sslkey sslmode sslnegotiation sslpassword sslrootcert sslsni target_session_attrs user"

var urlPattern = regexp.MustCompile(`^postgres(?:ql)?://(?:([^/?#]*)@)?([\w.,:%\[\]-]*)(/[^?#@\s]*)?(?:\?([^#@\s]*))?$`)

// An address is a URL taken apart, so that pgx never sees the password in a text that it might quote.
type address struct {
	bare     string
	password string
}

func parseURL(text string) (a address, err error) {
	parts := urlPattern.FindStringSubmatch(text)
	if !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://") {
		return a, errNotURL
	} else if parts == nil {
		return a, errEscapes
	}
	user, password, _ := strings.Cut(parts[1], ":")
	hosts, path := parts[2], parts[3]
	for host := range strings.SplitSeq(hosts, ",") {
		if _, port, found := strings.Cut(host[strings.LastIndex(host, "]")+1:], ":"); found {
			if _, err := strconv.ParseUint(port, 10, 16); err != nil {
				return a, fmt.Errorf("%w, whose port is a number", errNotURL)
			}
		}
	}
	var kept []string
	for pair := range strings.FieldsFuncSeq(parts[4], func(c rune) bool { return c == '&' }) {
		name, value, _ := strings.Cut(pair, "=")
		switch _, err := url.PathUnescape(value); {
		case err != nil:
			return a, errEscapes
		case name == "password":
			password = value
		case slices.Contains(strings.Fields(parameters), name):
			kept = append(kept, pair)
		default:
			return a, errors.New("has an unknown parameter after the ?; the known ones are " + strings.ReplaceAll(parameters, " ", ", "))
		}
	}
	user, userErr := url.PathUnescape(user)
	if a.password, err = url.PathUnescape(password); err != nil || userErr != nil {
		return address{}, errEscapes
	}
	if user != "" {
		hosts = url.User(user).String() + "@" + hosts
	}
	a.bare = strings.TrimSuffix("postgres://"+hosts+cmp.Or(path, "/")+"?"+strings.Join(kept, "&"), "?")
	return a, nil
}

// CheckURL finds the faults of a URL that need neither files nor the server to be seen.
func CheckURL(text string) error {
	_, err := parseURL(text)
	return err
}

func configOf(text string) (*pgx.ConnConfig, error) {
	a, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(a.bare)
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("names a file that cannot be read: %w", unread)
	} else if err != nil {
		_, reason, _ := strings.Cut(err.Error(), "`: ") // after the URL
		return nil, fmt.Errorf("has a parameter that is not valid, in the URL or a PG variable: %s", reason)
	}
	config.Password = cmp.Or(a.password, config.Password)
	if slices.ContainsFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool { return f.Host != config.Host || f.Port != config.Port }) {
		config.ConnectTimeout = cmp.Or(config.ConnectTimeout, checkLimit/3) // leaves time for the next host of the list
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // prepares nothing in a session
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["standard_conforming_strings"] = "on"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "plughost")
	return config, nil
}

func placeOf(config *pgx.ConnConfig) string {
	return net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + cmp.Or(config.Database, config.User)
}

// Passwords returns the password as it is and as a URL has it, for a redactor. One that is also
// the name of the user or the database is left out: errors show those, and a gap would give it away.
func (d *DB) Passwords() []string {
	if !d.Shared() {
		return nil
	}
	c := d.postgres.config
	if c.Password == c.User || c.Password == c.Database {
		return nil
	}
	return []string{c.Password, url.QueryEscape(c.Password), strings.TrimPrefix(url.UserPassword("", c.Password).String(), ":")}
}
