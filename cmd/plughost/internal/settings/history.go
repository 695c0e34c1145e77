package settings

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/plughost/plughost/cmd/plughost/internal/history"
	"github.com/plughost/plughost/internal/timespan"
)

// History bounds the journal and the records of calls.
type History struct {
	Keep    Age
	MaxSize Size
}

func (h History) Limits() history.Limits {
	return history.Limits{Keep: time.Duration(h.Keep), MaxSize: int64(h.MaxSize)}
}

// Age is a length of time that may be given in days.
type Age time.Duration

func (a *Age) UnmarshalText(text []byte) error {
	length, ok := timespan.Parse(string(text))
	if !ok || length < time.Second {
		return errors.New("must be a length of time from 1s up, in s, m, h or d, such as 12h or 30d")
	}
	*a = Age(length)
	return nil
}

// Size is a number of bytes. Its units are powers of 1,024, however they are spelt.
type Size int64

var sizePattern = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([MGT])I?B?$`)

func (s *Size) UnmarshalText(text []byte) error {
	var size Size
	if parts := sizePattern.FindStringSubmatch(strings.ToUpper(string(text))); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64)
		size = Size(number * map[string]float64{"M": 1 << 20, "G": 1 << 30, "T": 1 << 40}[parts[2]])
	}
	if size < history.LeastSize {
		return fmt.Errorf("must be a size from %dMB up, such as 500MB or 2GB", history.LeastSize>>20)
	}
	*s = size
	return nil
}
