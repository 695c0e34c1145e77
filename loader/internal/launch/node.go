package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/internal/sdkfiles"
	"github.com/plughost/plughost/loader/internal/realpath"
)

var nodeJS = interpreter{name: "node", install: "Node.js 20 or later (https://nodejs.org/)", printPath: []string{"-p", "process.execPath"}}

func (l *Launcher) nodeCommand(ctx context.Context, p Plugin) (c command, err error) {
	if !p.confined() {
		c.Path, err = nodeJS.onPath()
	} else if c.Path, err = l.find(ctx, nodeJS); err == nil {
		c.readSystem = Installation(c.Path)
	}
	if err != nil {
		return c, err
	}
	root := filepath.Join(p.SDKDir, "node")
	if err := l.extract(root, nodeFiles); err != nil {
		return c, err
	}
	packages, project := filepath.Join(root, "node_modules"), filepath.Join(root, "package.json")
	for _, shared := range []string{packages, project} {
		if err := os.Symlink(shared, filepath.Join(filepath.Dir(p.Dir), filepath.Base(shared))); err != nil && !errors.Is(err, fs.ErrExist) {
			return c, err
		}
	}
	if target := p.heapTarget(); target > 0 {
		c.Args = []string{fmt.Sprint("--max-old-space-size=", target>>20)}
	}
	c.Args = append(c.Args, p.nodeSDK("run_plugin.mjs"), p.Entry)
	c.ExtraPipes = true // Node cannot move descriptors itself
	c.read = []string{p.nodeSDK("."), project}
	return c, nil
}

// nodeSDK returns the path of a file of the SDK.
func (p Plugin) nodeSDK(name string) string {
	return filepath.Join(p.SDKDir, "node", "node_modules", "plughost", name)
}

// preload returns the flag that has Node run a file of the SDK first. Its
// settings are in the URL, since workers and forked processes inherit the flag.
func (p Plugin) preload(name string, settings url.Values) string {
	settings.Set("root", realpath.Of(p.Dir))
	return "--import=" + (&url.URL{Scheme: "file", Path: p.nodeSDK(name), RawQuery: settings.Encode()}).String()
}

// nodeFiles returns what is linked into the folder above each copy. Node finds
// packages, and the kind of a .js file, by looking upwards, and the empty
// package.json ends that search before it meets an enclosing project.
func nodeFiles() map[string][]byte {
	files := map[string][]byte{"package.json": []byte("{}\n")}
	for name, content := range sdkfiles.Node() {
		files["node_modules/plughost/"+name] = content
	}
	return files
}
