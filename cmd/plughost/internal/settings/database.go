package settings

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/plughost/plughost/cmd/plughost/internal/database"
)

// databaseVariable beats the setting `database`.
const databaseVariable = "PLUGHOST_DATABASE"

// fleetDelay outlasts the health checks of a balancer, and leaves most of Kubernetes' 30 s to the drain.
const fleetDelay = 10 * time.Second

// Database is a PostgreSQL URL, or "${env:NAME}".
type Database string

func (d *Database) UnmarshalText(text []byte) error {
	if *d = Database(strings.TrimSpace(string(text))); *d == "" || strings.HasPrefix(string(*d), "${env:") {
		return nil
	}
	if strings.Contains(string(*d), "${env:") {
		return errors.New("must be a URL or ${env:NAME} as a whole; a password alone can go in PGPASSWORD")
	}
	return database.CheckURL(string(*d))
}

// URL returns "" for a host that is in no fleet.
func (d Database) URL() (string, error) { return readSecret("database", string(d)) }

// Withhold takes the variables that lead into the database out of the environment, where
// plugins and installers could ask for them. Without a database they are anybody's.
func (s Settings) Withhold() (restore func()) {
	var names []string
	if s.Database != "" {
		names = []string{"PGPASSWORD", "PGSSLPASSWORD"}
	}
	for _, d := range []Database{s.Database, s.overridden} {
		if name, ok := strings.CutPrefix(string(d), "${env:"); ok {
			names = append(names, strings.TrimSuffix(name, "}"))
		}
	}
	taken := map[string]string{}
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok && os.Unsetenv(name) == nil {
			taken[name] = value
		}
	}
	return func() {
		for name, value := range taken {
			_ = os.Setenv(name, value) // it was there before
		}
	}
}

// TakeDatabase moves PLUGHOST_DATABASE from the environment to the inputs, so that no other program gets it.
func (in *Inputs) TakeDatabase() {
	in.database = strings.TrimSpace(os.Getenv(databaseVariable))
	_ = os.Unsetenv(databaseVariable) // it fails only for a bad name
}

func (in Inputs) overrideDatabase(s *Settings) error {
	if in.database == "" {
		return nil
	}
	s.overridden = s.Database
	if err := s.Database.UnmarshalText([]byte(in.database)); err != nil {
		return fmt.Errorf("%s: %w", databaseVariable, err)
	}
	return nil
}

// ShutdownDelay is how long a host that was told to stop serves on, while it says that it is not ready.
func (s Settings) ShutdownDelay() time.Duration {
	switch {
	case s.Admin.ShutdownDelay != unset:
		return time.Duration(s.Admin.ShutdownDelay)
	case s.Database != "":
		return fleetDelay
	}
	return 0
}

// unset is a length of time that no file can give.
const unset = -1

// Name is what people call a host.
type Name string

func (n *Name) UnmarshalText(text []byte) error {
	if *n = Name(text); utf8.RuneCount(text) > 100 || strings.ContainsFunc(string(text), func(c rune) bool { return !unicode.IsPrint(c) }) {
		return errors.New("must be one line of up to 100 characters")
	}
	return nil
}
