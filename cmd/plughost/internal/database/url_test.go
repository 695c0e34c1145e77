package database

import (
	"strings"
	"testing"
)

func TestURLs(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"postgres://me:secret@db/app":                                   "me secret db:5432/app",
		"postgresql://me%40corp:se%2Fc+r%25et@db:6432/app":              "me@corp se/c+r%et db:6432/app",
		"postgres://me:se@c:r et@[::1]:5/app?sslmode=disable":           "me se@c:r et [::1]:5/app",
		"postgres://db/app?user=me&password=se%26c+ret":                 "me se&c+ret db:5432/app",
		"postgres://me:x@a:1,b:2/app?target_session_attrs=read-write":   "me x a:1/app",
		"postgres://me:x@/app?host=/run/postgresql":                     "me x /run/postgresql:5432/app",
		"postgres://me:x@db?options=-c%20search_path%3Dplughost&port=1": "me x db:1/me",
	} {
		config, err := configOf(url)
		must(t, err)
		equal(t, url, config.User+" "+config.Password+" "+placeOf(config), want)
	}
}

func TestNoErrorQuotesAPieceOfThePassword(t *testing.T) {
	t.Parallel()
	for url, fix := range map[string]string{
		"mysql://me:hunter@db/app":                             "must be a URL such as",
		"host=db password=hunter":                              "must be a URL such as",
		"postgres://me:hunter":                                 "port is a number",
		"postgres://me:12/hunter@db/app":                       "percent-encoded",
		"postgres://me:a@hunter/x@db/app":                      "percent-encoded",
		"postgres://me:12?hunter@db/app":                       "percent-encoded",
		"postgres://me:12#hunter@db/app":                       "percent-encoded",
		"postgres://me:%hunter@db/app":                         "percent-encoded",
		"postgres://me@db/app?password=a&hunter":               "unknown parameter",
		"postgres://me:hunter@db/app?sslmode=on":               "sslmode is invalid",
		"postgres://me@db/app?sslpassword=hunter&sslmode=on":   "sslmode is invalid",
		"postgres://me@db/app?sslpassword=%hunter":             "percent-encoded",
		"postgres://me:hunter@db/app?sslrootcert=/none/ca.pem": "/none/ca.pem",
		"postgres://me:hunter@db/app?connect_timeout=soon":     "connect_timeout",
	} {
		_, err := New(url, noLog)
		if fails(t, err, "database: ", fix); strings.Contains(err.Error(), "hu") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
