package packages

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/internal/jsondoc"
)

const (
	npmLockFile = "package-lock.json"
	// These are in node_modules. The first is npm's list of what it has installed there.
	installedFile = ".package-lock.json"
	// keptLockFile is the lock that npm made for a folder without one.
	keptLockFile = ".plughost-lock.json"
)

type lockEntries = map[string]map[string]json.RawMessage

// portableLock reads the entries of a lock. npm finds each package again by name, version and hash.
func portableLock(text []byte) lockEntries {
	var lock struct{ Packages lockEntries }
	_ = json.Unmarshal([]byte(withoutLogins(string(text))), &lock) // there is none if nothing was installed
	maps.DeleteFunc(lock.Packages, func(at string, entry map[string]json.RawMessage) bool {
		resolved := textOf(entry["resolved"])
		target, isPath := localPath(resolved)
		// What is outside the folder is linked as package.json says.
		leadsOut := isPath && !filepath.IsLocal(target) && !strings.HasPrefix(resolved, "git+")
		if leadsOut && entry["link"] == nil || strings.HasPrefix(resolved, "http") {
			delete(entry, "resolved")
		}
		return !filepath.IsLocal(at) || leadsOut && entry["link"] != nil
	})
	return lock.Packages
}

func textOf(value json.RawMessage) (text string) {
	_ = json.Unmarshal(value, &text) // anything else is no text
	return text
}

func inspectNode(system string, dirs map[string]string) *Resolution {
	found := &Resolution{Platform: "Node on " + system, Packages: map[string]Package{}}
	listed, _ := readText(filepath.Join(dirs[modulesName], installedFile))
	installed := portableLock(listed)
	for at, entry := range installed {
		top, rest, _ := strings.Cut(at, modulesName+"/")
		if dir := dirs[top+modulesName]; dir == "" || rest == "" || entry["link"] != nil || !disk.Exists(filepath.Join(dir, rest)) {
			continue
		}
		p := Package{Version: textOf(entry["version"]), Content: textOf(entry["integrity"]), Optional: entry["optional"] != nil || entry["devOptional"] != nil}
		if _, commit, isCommit := strings.Cut(textOf(entry["resolved"]), "#"); isCommit {
			p.Direct, p.Content = true, commit // each machine packs it anew
		}
		found.Packages[at] = p
	}
	kept, _ := readText(filepath.Join(dirs[modulesName], keptLockFile))
	if found.Lock = portableLock(kept); found.Lock == nil {
		found.Lock = installed
	}
	return found
}

// lockExactly gives a project without a lock the one that was made on another machine.
func (n *node) lockExactly(s *site) error {
	entries := portableLock(jsondoc.Encode(map[string]any{"packages": s.Exactly.Lock}))
	for _, entry := range entries {
		if resolved := textOf(entry["resolved"]); resolved != "" {
			entry["resolved"] = jsondoc.Encode(n.withLogin(resolved))
		}
	}
	if entries == nil {
		entries = lockEntries{}
	}
	entries[""] = map[string]json.RawMessage{} // npm takes that from package.json
	lock := map[string]any{"lockfileVersion": 3, "requires": true, "packages": entries}
	return os.WriteFile(filepath.Join(s.project, npmLockFile), jsondoc.Encode(lock), 0o644)
}

// keepLock moves the lock that npm has made into the environment.
func keepLock(s *site) error {
	work, err := os.OpenRoot(s.work) // a package's code could have left a link anywhere
	if err != nil {
		return err
	}
	defer work.Close()
	project := s.project[len(s.work)+1:]
	lock, modules := filepath.Join(project, npmLockFile), filepath.Join(project, modulesName)
	if info, err := work.Lstat(lock); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return err
	}
	text, err := work.ReadFile(lock)
	portable := jsondoc.Encode(map[string]any{"packages": portableLock(text)})
	return cmp.Or(err, work.MkdirAll(modules, 0o755), work.WriteFile(filepath.Join(modules, keptLockFile), portable, 0o644))
}
