package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/sdk"
)

func nodeInterpreter() interpreter {
	return interpreter{name: "node", install: "Node.js 20 or later (https://nodejs.org/)", whereAmI: []string{"-p", "process.execPath"}}
}

func (l *Launcher) node(ctx context.Context, p Plugin) (r recipe, err error) {
	if !p.confined() {
		r.Path, err = nodeInterpreter().onPath()
	} else if r.Path, err = l.interpreters.find(ctx, nodeInterpreter()); err == nil {
		r.borrow = installation(r.Path)
	}
	if err != nil {
		return r, err
	}
	// Node finds packages, and the kind of a .js file, by looking upwards. The
	// empty package.json ends that search before it meets an enclosing project.
	packages, fence := filepath.Join(p.SDKDir, "node_modules"), filepath.Join(p.SDKDir, "package.json")
	sdkDir := filepath.Join(packages, "plughost")
	if err := l.extract(sdkDir, sdk.Node); err != nil {
		return r, err
	}
	if err := l.writeOnce(fence, "{}\n"); err != nil {
		return r, err
	}
	for _, shared := range []string{packages, fence} {
		if err := os.Symlink(shared, filepath.Join(filepath.Dir(p.Dir), filepath.Base(shared))); err != nil && !errors.Is(err, fs.ErrExist) {
			return r, err
		}
	}
	if target := p.heapTarget(); target > 0 {
		r.Args = []string{fmt.Sprint("--max-old-space-size=", target>>20)}
	}
	r.Args = append(r.Args, filepath.Join(sdkDir, "run_plugin.mjs"), p.Entry)
	r.Aside = true // Node cannot move descriptors itself
	r.read = []string{sdkDir, fence}
	return r, nil
}

func (l *Launcher) writeOnce(path, content string) error {
	l.extracting.Lock()
	defer l.extracting.Unlock()
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(content)) {
		return nil
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
