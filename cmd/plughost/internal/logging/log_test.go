package logging_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/plughost/plughost/cmd/plughost/internal/logging"
)

func TestPluginTextStaysText(t *testing.T) {
	const hostile = "a\x1b[2J\u009b\u202e\nforged"
	for _, format := range []logging.Format{logging.Text, logging.JSON} {
		var out bytes.Buffer
		log := logging.New(&out, logging.Info, format)
		log.Logger().Warn().Str(hostile, hostile).Any("fields", map[string]string{"k": hostile}).Err(errors.New(hostile)).Msg(hostile)
		log.Close()
		got := out.String()
		if strings.Count(got, "forged") != 5 || strings.ContainsAny(got, "\x1b\u009b\u202e") || strings.Contains(got, "\nforged") {
			t.Errorf("%s: %q", format, got)
		}
		if json.Valid(out.Bytes()) != (format == logging.JSON) {
			t.Errorf("%s is in the wrong format: %q", format, got)
		}
	}
}

func TestLevelChangesLive(t *testing.T) {
	var out bytes.Buffer
	log := logging.New(&out, logging.Warn, logging.Auto)
	log.Logger().Info().Msg("before")
	log.Configure(logging.Info, logging.Auto)
	log.Logger().Info().Msg("after")
	log.Close()
	var line struct{ Message string }
	if err := json.Unmarshal(out.Bytes(), &line); err != nil || line.Message != "after" {
		t.Errorf("got %q", &out)
	}
}

func TestUnreadLogDropsAndCountsLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total = 200
		r, w := io.Pipe()
		log := logging.New(w, logging.Info, logging.JSON)
		for range total {
			log.Logger().Info().Msg(strings.Repeat("x", 64<<10))
		}
		go func() {
			log.Close()
			w.Close()
		}()
		written, dropped := 0, 0
		for lines := json.NewDecoder(r); lines.More(); {
			var line struct{ Dropped int }
			if err := lines.Decode(&line); err != nil {
				t.Fatal(err)
			}
			if dropped += line.Dropped; line.Dropped == 0 {
				written++
			}
		}
		if dropped == 0 || written+dropped != total {
			t.Errorf("%d written and %d dropped, of %d", written, dropped, total)
		}
	})
}

func TestCloseGivesUpOnAStuckReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // fails on a deadlock
		r, w := io.Pipe()
		defer r.Close()
		log := logging.New(w, logging.Info, logging.JSON)
		log.Logger().Info().Msg("unread")
		log.Close()
	})
}
