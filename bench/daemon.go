package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// daemon is a running `plughost serve`.
type daemon struct {
	pid        int
	url, token string
}

// serve runs the program over a folder of plugins, and waits until it is ready.
func (hn *harness) serve(plugins string) (d daemon, err error) {
	if err := hn.build("..", "./cmd/plughost"); err != nil {
		return d, err
	}
	return hn.launch(plugins, nil)
}

// launch is serve for a program that is built, with files for its working folder and more variables.
func (hn *harness) launch(plugins string, contents files, env ...string) (d daemon, err error) {
	dir, err := hn.folder(contents)
	if err != nil {
		return d, err
	}
	cmd := exec.Command(hn.program("plughost"), "serve", "--plugins", plugins, "--state", "state", "--listen", "127.0.0.1:0")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if err := hn.spawn(cmd); err != nil {
		return d, err
	}
	read := func(name string) (string, error) {
		content, err := os.ReadFile(filepath.Join(dir, "state", name))
		return strings.TrimSpace(string(content)), err
	}
	err = await(func() error {
		address, err := read("address")
		if err != nil {
			return err
		}
		d = daemon{pid: cmd.Process.Pid, url: "http://" + address}
		if d.token, err = read("call-token"); err != nil {
			return err
		}
		return d.ready()
	})
	return d, err
}

func (d daemon) ready() error {
	response, err := http.Get(d.url + "/readyz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/readyz answers %s", response.Status)
	}
	return nil
}
