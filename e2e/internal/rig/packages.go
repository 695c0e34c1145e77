package rig

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/plughost/plughost/testdata/peers"
)

// Wheel returns the file name and content of a Python package. Metadata holds lines such as
// "Requires-Dist: other", and a file named "entry_points.txt" goes beside that.
func Wheel(name, version string, files map[string]string, metadata ...string) (string, []byte) {
	stem := strings.ReplaceAll(name, "-", "_") + "-" + version
	info := stem + ".dist-info/"
	all := map[string]string{
		info + "METADATA": strings.Join(append([]string{"Metadata-Version: 2.1", "Name: " + name, "Version: " + version}, metadata...), "\n") + "\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD":   "",
	}
	for path, text := range files {
		if path == "entry_points.txt" {
			path = info + path
		}
		all[path] = text
	}
	paths := slices.Sorted(maps.Keys(all))
	all[info+"RECORD"] = strings.Join(paths, ",,\n") + ",,\n"
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, path := range paths {
		file, _ := archive.Create(path)
		file.Write([]byte(all[path]))
	}
	archive.Close()
	return stem + "-py3-none-any.whl", content.Bytes()
}

// Tarball returns a .tar.gz with the files in one folder. Those that start with #! are executable.
func Tarball(folder string, files map[string]string) []byte {
	var content bytes.Buffer
	compressed := gzip.NewWriter(&content)
	archive := tar.NewWriter(compressed)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: folder + "/" + path, Mode: 0o644, Size: int64(len(files[path]))}
		if strings.HasPrefix(files[path], "#!") {
			header.Mode = 0o755
		}
		archive.WriteHeader(header)
		archive.Write([]byte(files[path]))
	}
	archive.Close()
	compressed.Close()
	return content.Bytes()
}

// Registry is a Python index and an npm registry on loopback.
type Registry struct {
	URL string

	password string
	mu       sync.Mutex
	files    map[string][]byte
	python   map[string][]string // by package: its files
	npm      map[string]M        // by package: its document
	requests int
	before   func(w http.ResponseWriter, r *http.Request) (answered bool)
}

// NewRegistry starts an empty one. Unless password is "", it wants that from the user "ci".
// Make it before the host, so that it outlasts that.
func NewRegistry(t testing.TB, password string) *Registry {
	r := &Registry{password: password, files: map[string][]byte{}, python: map[string][]string{}, npm: map[string]M{}}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Python publishes a [Wheel], or a source archive.
func (r *Registry) Python(file string, content []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name, _, _ := strings.Cut(file, "-")
	name = strings.ReplaceAll(name, "_", "-")
	r.files[file], r.python[name] = content, append(r.python[name], file)
}

// NPM publishes a package, which becomes its latest version.
func (r *Registry) NPM(packageJSON M, files map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name, version := packageJSON["name"].(string), packageJSON["version"].(string)
	text, _ := json.Marshal(packageJSON)
	all := map[string]string{"package.json": string(text)}
	maps.Copy(all, files)
	file := fmt.Sprintf("%s-%s.tgz", filepath.Base(name), version)
	r.files[file] = Tarball("package", all)
	sum := sha512.Sum512(r.files[file])
	listed := maps.Clone(packageJSON)
	listed["dist"] = M{"tarball": r.URL + "/npm/" + name + "/-/" + file, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
	if r.npm[name] == nil {
		r.npm[name] = M{"name": name, "versions": M{}}
	}
	r.npm[name]["versions"].(M)[version], r.npm[name]["dist-tags"] = listed, M{"latest": version}
}

// Requests counts what it has been asked.
func (r *Registry) Requests() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests
}

// Before has each request go to f first. It may block, and may be nil.
func (r *Registry) Before(f func(w http.ResponseWriter, r *http.Request) (answered bool)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.before = f
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests++
	before := r.before
	r.mu.Unlock()
	if before != nil && before(w, request) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	w.Header().Set("Cache-Control", "no-store")
	kind, name, _ := strings.Cut(strings.Trim(request.URL.Path, "/"), "/")
	switch _, password, _ := request.BasicAuth(); {
	case r.password != "" && password != r.password:
		http.Error(w, "sign in", http.StatusUnauthorized)
	case r.files[filepath.Base(name)] != nil:
		w.Write(r.files[filepath.Base(name)])
	case kind == "npm" && r.npm[name] != nil:
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(r.npm[name])
	case kind == "simple" && r.python[name] != nil:
		w.Header().Set("Content-Type", "text/html")
		for _, file := range r.python[name] {
			fmt.Fprintf(w, `<a href="/simple/%s/%s">%[2]s</a>`, name, file)
		}
	default:
		http.NotFound(w, request)
	}
}

// UseRegistry has pip, uv and npm reach only r, and gives them empty caches.
func (h *Host) UseRegistry(r *Registry) {
	h.t.Helper()
	h.IsolateInstallers()
	address := r.URL
	if r.password != "" {
		address = strings.Replace(address, "://", "://ci:"+r.password+"@", 1)
	}
	h.Env = append(h.Env, "PIP_INDEX_URL="+address+"/simple", "UV_DEFAULT_INDEX="+address+"/simple", "npm_config_registry="+address+"/npm/")
}

// IsolateInstallers takes away the machine's settings for pip, uv and npm, and uv itself.
func (h *Host) IsolateInstallers() {
	h.t.Helper()
	h.Env = slices.DeleteFunc(h.Env, func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasPrefix(name, "PIP_") || strings.HasPrefix(name, "UV_") || strings.HasPrefix(name, "NPM_") ||
			strings.HasPrefix(name, "XDG_") || strings.HasSuffix(name, "_PROXY")
	})
	path := slices.DeleteFunc(filepath.SplitList(h.Getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "uv"))
		return err == nil
	})
	h.must(os.MkdirAll(h.Path("home"), 0o755))
	h.Env = append(h.Env, "HOME="+h.Path("home"), "PATH="+strings.Join(path, string(os.PathListSeparator)), "PIP_CONFIG_FILE="+os.DevNull,
		"PIP_RETRIES=0", "UV_HTTP_RETRIES=0", "UV_PYTHON_DOWNLOADS=never", "npm_config_fetch_retries=0", "npm_config_update_notifier=false")
}

// UseUV puts the real uv on the PATH. Call it after [Host.UseRegistry].
func (h *Host) UseUV() {
	h.t.Helper()
	h.Env = append(h.Env, "PATH="+peers.UV(h.t)+string(os.PathListSeparator)+h.Getenv("PATH"))
}

// Getenv returns a variable of Env.
func (h *Host) Getenv(name string) string {
	for _, variable := range slices.Backward(h.Env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
