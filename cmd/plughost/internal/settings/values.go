package settings

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Path is a file or folder. In the file it is relative to the file, or with
// "~/" to the user's home.
type Path string

func resolvePath(text, base string) (Path, error) {
	if text == "" {
		return "", errors.New("must be a path")
	}
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		home, err := os.UserHomeDir()
		return Path(filepath.Join(home, rest)), err
	}
	if filepath.IsAbs(text) {
		return Path(filepath.Clean(text)), nil
	}
	return Path(filepath.Join(base, text)), nil
}

// parseDuration reads a number with a unit.
func parseDuration(text string, least time.Duration) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("must be a length of time with a unit, such as 200ms, 30s, 5m or 1h")
	} else if d < least {
		return 0, errors.New("must be at least " + least.String())
	}
	return d, nil
}

// DurationOrZero is a length of time that may be zero, as a time.Duration may not.
type DurationOrZero time.Duration

// RiskLimit is the risk from which a tool needs confirmation.
type RiskLimit string

// UnmarshalText reads a risk, or "never".
func (r *RiskLimit) UnmarshalText(text []byte) error {
	switch limit := RiskLimit(text); limit {
	case "low", "medium", "high", "never":
		*r = limit
		return nil
	}
	return errors.New("must be low, medium, high or never")
}

// Address is a host and port to listen on.
type Address string

// MarshalText lets an Address be a flag.
func (a Address) MarshalText() ([]byte, error) { return []byte(a), nil }

// UnmarshalText reads host:port.
func (a *Address) UnmarshalText(text []byte) error {
	_, port, _ := net.SplitHostPort(string(text))
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("must be host:port, such as 127.0.0.1:7420")
	}
	*a = Address(text)
	return nil
}
