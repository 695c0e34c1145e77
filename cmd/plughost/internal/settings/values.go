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

// Duration is a length of time that may be zero.
type Duration time.Duration

// UnmarshalText reads a number with a unit.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return errors.New("must be a length of time with a unit, such as 200ms, 30s, 5m or 1h")
	}
	*d = Duration(parsed)
	return nil
}

// Interval is a length of time that is not zero.
type Interval time.Duration

// UnmarshalText reads a number with a unit.
func (i *Interval) UnmarshalText(text []byte) error {
	var d Duration
	if err := d.UnmarshalText(text); err != nil {
		return err
	}
	if time.Duration(d) < time.Millisecond {
		return errors.New("must be at least 1ms")
	}
	*i = Interval(d)
	return nil
}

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
