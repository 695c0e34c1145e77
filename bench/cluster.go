package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/inspect"
)

const (
	uploadSize = 100_000 // bytes that do not compress
	callRate   = 300     // a second, for the whole fleet
)

// A cluster is running hosts on one database.
type cluster struct {
	*harness
	db           *database
	hosts        []daemon
	admin, rated string // tokens
	version      int    // the last that was deployed
}

func (hn *harness) cluster(size int, pooled bool) (c *cluster, err error) {
	c = &cluster{harness: hn, admin: rand.Text(), rated: rand.Text()}
	if c.db, err = hn.database(); err != nil {
		return nil, err
	}
	address := c.db.url.String()
	if pooled {
		if address, err = hn.bouncer(c.db); err != nil {
			return nil, err
		}
	}
	// A version manager's shim would take longer to start than Python does.
	python, err := output(".", "python3", "-c", "import sys; print(sys.executable, end='')")
	if err != nil {
		return nil, err
	}
	settings := fmt.Sprintf("admin: {shutdown_delay: 0s}\ncallers: {rated: {token: %s, rate: %d/s}}\n", c.rated, 10*callRate)
	for range size {
		d, err := hn.launch("plugins", files{"config.yaml": settings}, "PLUGHOST_DATABASE="+address, "PLUGHOST_TOKEN="+c.admin,
			"PATH="+filepath.Dir(string(python))+":"+os.Getenv("PATH"))
		if err != nil {
			return nil, err
		}
		c.hosts = append(c.hosts, d)
	}
	return c, nil
}

// post has read take the body of an answer that is 200.
func post(url, token string, body []byte, read func(*json.Decoder) error) error {
	request, err := http.NewRequest("POST", url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		err = read(json.NewDecoder(response.Body))
	}
	if rest, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s: %s", url, response.Status, rest)
	}
	return err
}

// A subjectPlugin is a Python plugin whose one tool answers with the number of its version.
type subjectPlugin string

const (
	eager subjectPlugin = "eager"
	lazy  subjectPlugin = "lazy" // never called, so the hosts that follow start no interpreter
)

// deploy makes the next version, and returns once all hosts serve it. It calls proved at the proof.
func (c *cluster) deploy(p subjectPlugin, proved func()) error {
	c.version++
	ballast := make([]byte, uploadSize)
	rand.Read(ballast)
	dir, err := c.folder(files{
		"manifest.json": manifest(string(p), fmt.Sprintf(`"entry": "plugin.py", "lazy": %t, "tools": [{"name": "version"}]`, p == lazy)),
		"plugin.py":     fmt.Sprintf("def version(ctx, args):\n    return %d\n", c.version),
		"ballast":       string(ballast),
	})
	if err != nil {
		return err
	}
	upload, err := host.Pack(dir)
	if err != nil {
		return err
	}
	body, err := json.Marshal(map[string][]map[string]any{"plugins": {{"name": upload.Name, "digest": upload.Digest, "archive": upload.Archive}}})
	if err != nil {
		return err
	}
	return post(c.hosts[0].url+"/v1/deployments?stream=true", c.admin, body, func(lines *json.Decoder) error {
		for {
			var line struct {
				Stage inspect.Stage
				Hosts []inspect.Progress
				Error json.RawMessage
			}
			switch err := lines.Decode(&line); {
			case err != nil:
				return err
			case line.Error != nil:
				return errors.New(string(line.Error))
			case line.Stage == inspect.Proved:
				proved()
			case line.Hosts != nil:
				return c.checkServing(line.Hosts)
			}
		}
	})
}

func (c *cluster) checkServing(stages []inspect.Progress) error {
	serving := 0
	for _, s := range stages {
		if s.Stage == inspect.Serving {
			serving++
		}
	}
	if serving != len(c.hosts) {
		return fmt.Errorf("the deployment serves on %d of %d hosts: %v", serving, len(c.hosts), stages)
	}
	return nil
}

func (c *cluster) rollBack(p subjectPlugin) error {
	return post(c.hosts[0].url+"/v1/plugins/"+string(p)+"/rollback", c.admin, nil, func(*json.Decoder) error { return nil })
}

func (c *cluster) call(d daemon, token string) (version int, err error) {
	var answer struct{ Result int }
	err = post(d.url+"/v1/tools/"+string(eager)+"/version", token, []byte("{}"), func(body *json.Decoder) error { return body.Decode(&answer) })
	return answer.Result, err
}

// awaitVersion calls one host after the other until each has answered with a
// version. To call all at once would take the processors from those that follow.
func (c *cluster) awaitVersion(want int) error {
	for _, d := range c.hosts {
		var failed error
		err := await(func() (err error) {
			var got int
			if got, failed = c.call(d, c.admin); failed == nil && got != want {
				return fmt.Errorf("%s answers with version %d, not %d", d.url, got, want)
			}
			return nil
		})
		if err = errors.Join(err, failed); err != nil {
			return err
		}
	}
	return nil
}

// traffic spreads callRate over the hosts for some time, and returns how many calls it made.
// Each host has one caller, so a machine that cannot keep up gets fewer, and no pile of them.
func (c *cluster) traffic(token string, length time.Duration) (int64, error) {
	var group errgroup.Group
	var made atomic.Int64
	start, gap := time.Now(), time.Second/callRate
	for i, d := range c.hosts {
		group.Go(func() (err error) {
			for due := time.Duration(i) * gap; err == nil && max(due, time.Since(start)) < length; due += time.Duration(len(c.hosts)) * gap {
				time.Sleep(time.Until(start.Add(due)))
				_, err = c.call(d, token)
				made.Add(1)
			}
			return err
		})
	}
	err := group.Wait()
	return made.Load(), err
}
