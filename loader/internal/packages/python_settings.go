package packages

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/ini.v1"

	"github.com/plughost/plughost/internal/disk"
)

// An index says where Python packages come from.
type index struct {
	url          string
	extra, links []string
	off          bool // only the links count
}

func (i index) isSet() bool { return i.off || len(i.locations()) > 0 }

func (i index) locations() []string {
	return slices.Concat(strings.Fields(i.url), i.extra, i.links)
}

// lines writes the index in the format of requirements.txt, which pip and uv both read.
func (i index) lines() (lines []string) {
	add := func(option string, locations []string) {
		for _, location := range locations {
			if !strings.Contains(location, "://") {
				absolute, _ := filepath.Abs(location) // the installer runs elsewhere
				location = (&url.URL{Scheme: "file", Path: absolute}).String()
			}
			lines = append(lines, option+" "+location)
		}
	}
	if add("--find-links", i.links); i.off {
		return append(lines, "--no-index")
	}
	add("--index-url", strings.Fields(i.url))
	add("--extra-index-url", i.extra)
	return lines
}

// indexOfUV reads a uv.toml, or the table tool.uv.
func indexOfUV(settings map[string]any) (i index) {
	for _, table := range append(tables(settings["pip"]), settings) {
		i.url = cmp.Or(i.url, strings.Join(texts(table["index-url"]), ""))
		i.extra, i.links = append(i.extra, texts(table["extra-index-url"])...), append(i.links, texts(table["find-links"])...)
		i.off = i.off || table["no-index"] == true
	}
	for _, entry := range tables(settings["index"]) {
		if address, _ := entry["url"].(string); entry["default"] == true {
			i.url = address
		} else {
			i.extra = append(i.extra, address)
		}
	}
	return i
}

func texts(value any) (all []string) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, item := range list {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}

func isYes(text string) bool {
	yes, _ := strconv.ParseBool(text)
	return yes || strings.EqualFold(text, "yes") || strings.EqualFold(text, "on")
}

// pipSettings returns the host's settings for pip install, from its files and variables.
func pipSettings() (map[string]string, error) {
	files := []any{"/etc/xdg/pip/pip.conf", "/etc/pip.conf", inHome(".pip/pip.conf"), inHome("Library/Application Support/pip/pip.conf"), inConfigHome("pip/pip.conf")}
	if named := os.Getenv("PIP_CONFIG_FILE"); named == os.DevNull {
		files = nil
	} else if disk.Exists(named) {
		files = append(files[:2], named)
	}
	config, err := ini.LoadSources(ini.LoadOptions{Loose: true, InsensitiveKeys: true, AllowPythonMultilineValues: true, IgnoreInlineComment: true}, []byte{}, files...)
	if err != nil {
		return nil, fmt.Errorf("the host's pip.conf cannot be read: `pip config list` says why") // the error would quote a line
	}
	settings := map[string]string{}
	for _, section := range []string{"global", "install"} {
		for _, key := range config.Section(section).Keys() {
			settings[strings.ReplaceAll(key.Name(), "_", "-")] = key.Value()
		}
	}
	for name, value := range variablesWith("PIP_") {
		settings[strings.ToLower(strings.ReplaceAll(name[len("PIP_"):], "_", "-"))] = value
	}
	return settings, nil
}

func indexOfPip(settings map[string]string) index {
	return index{
		url: settings["index-url"], extra: strings.Fields(settings["extra-index-url"]), off: isYes(settings["no-index"]),
		// pip passes over a folder that is missing, and uv would not.
		links: slices.DeleteFunc(strings.Fields(settings["find-links"]), func(link string) bool {
			dir, isPath := localPath(link)
			return isPath && !disk.Exists(dir)
		}),
	}
}

// pipConfig returns a pip.conf with the settings that say how to fetch, and none that say where to install.
func pipConfig(settings map[string]string) string {
	text := "[global]\n"
	for _, key := range []string{
		"cert", "client-cert", "proxy", "trusted-host", "timeout", "default-timeout", "retries", "resume-retries", "use-feature",
		"cache-dir", "no-cache-dir", "keyring-provider", "only-binary", "prefer-binary", "constraint", "uploaded-prior-to",
	} {
		if value, ok := settings[key]; ok {
			text += key + " = " + strings.ReplaceAll(value, "\n", " ") + "\n"
		}
	}
	return text
}

// uvSettings are the host's settings for uv.
type uvSettings struct {
	index   index            // from its variables
	inFiles index            // which uv reads itself
	named   []map[string]any // the indexes that may have a login in a variable
	files   []string
	env     []string
}

// uvVariables say how to fetch. The others say where to, or hold a password.
var uvVariables = regexp.MustCompile(`^UV_(?:CACHE_DIR|NO_CACHE|OFFLINE|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|HTTP_\w+|CONCURRENT_\w+|` +
	`INDEX_STRATEGY|KEYRING_PROVIDER|EXCLUDE_NEWER|CONFIG_FILE|NO_CONFIG|PYTHON_INSTALL_DIR|NO_BUILD|CONSTRAINT|TORCH_BACKEND)$`)

func readUVSettings() (s uvSettings) {
	s.index = index{
		url:   cmp.Or(os.Getenv("UV_DEFAULT_INDEX"), os.Getenv("UV_INDEX_URL")),
		extra: strings.Fields(os.Getenv("UV_INDEX") + " " + os.Getenv("UV_EXTRA_INDEX_URL")),
		links: strings.FieldsFunc(os.Getenv("UV_FIND_LINKS"), func(c rune) bool { return c == ',' }),
		off:   isYes(os.Getenv("UV_NO_INDEX")),
	}
	unnamed := func(location string) string {
		name, address, isNamed := strings.Cut(location, "=")
		if !isNamed || strings.Contains(name, "/") {
			return location
		}
		s.named = append(s.named, map[string]any{"name": name, "url": address})
		return address
	}
	s.index.url = unnamed(s.index.url)
	for i, location := range s.index.extra {
		s.index.extra[i] = unnamed(location)
	}
	variables := variablesWith("UV_")
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if uvVariables.MatchString(name) {
			s.env = append(s.env, name+"="+variables[name])
		}
	}
	s.files = []string{os.Getenv("UV_CONFIG_FILE"), inConfigHome("uv/uv.toml"), "/etc/xdg/uv/uv.toml", "/etc/uv/uv.toml"}
	for _, file := range s.files {
		var settings map[string]any
		text, _ := readText(file)
		_ = toml.Unmarshal(text, &settings) // uv says what is wrong with it
		found := indexOfUV(settings)
		s.inFiles.extra, s.inFiles.off = append(s.inFiles.extra, found.locations()...), s.inFiles.off || found.off
		s.named = append(s.named, tables(settings["index"])...)
	}
	return s
}

var notInVariables = regexp.MustCompile(`[^A-Z0-9]`)

// netrc returns the host's .netrc, after the logins that its variables give to named indexes.
func netrc(indexes []map[string]any) (text string) {
	for _, entry := range indexes {
		prefix := "UV_INDEX_" + notInVariables.ReplaceAllString(strings.ToUpper(fmt.Sprint(entry["name"])), "_")
		address, err := url.Parse(fmt.Sprint(entry["url"]))
		if user, password := os.Getenv(prefix+"_USERNAME"), os.Getenv(prefix+"_PASSWORD"); err == nil && user+password != "" {
			text += fmt.Sprintf("machine %s login %q password %q\n", address.Hostname(), user, password)
		}
	}
	own, _ := readText(cmp.Or(os.Getenv("NETRC"), inHome(".netrc")))
	return text + string(own)
}

var netrcPassword = regexp.MustCompile(`\bpassword\s+(?:"((?:[^"\\]|\\.)+)"|(\S+))`)

func passwordsInNetrc(text string) (passwords []string) {
	for _, match := range netrcPassword.FindAllStringSubmatch(text, -1) {
		passwords = append(passwords, match[1]+match[2])
	}
	return passwords
}

func variablesWith(prefix string) map[string]string {
	variables := map[string]string{}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value != "" && strings.HasPrefix(strings.ToUpper(name), prefix) {
			variables[name] = value
		}
	}
	return variables
}

func inHome(name string) string { return filepath.Join(cmp.Or(os.Getenv("HOME"), os.DevNull), name) }

func inConfigHome(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")), name)
}
