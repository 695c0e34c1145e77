package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/reference"
)

var (
	braced = regexp.MustCompile(`\$+\{([^{}]+)\}`)
	// These match what other programs, or a typo, would write for a reference.
	likeDataDir = regexp.MustCompile(`(?i)^\s*((claude|plughost|plugin|ctx)[_.-]?)*data[_.-]?(dir|directory|folder|path)\s*$|(?i)plugin[_.-]?data$`)
	likeRoot    = regexp.MustCompile(`(?i)^((claude[_-]?)?plugin[_.-]?(root|dir)|workspaceFolder|__dirname)$`)
	likeEnv     = regexp.MustCompile(`(?i)^\s*env[.:]\s*\w`)
	likeConfig  = regexp.MustCompile(`(?i)^\s*(user_)?config[.:]\s*\w`)
	// scriptFlag is an option after which a shell or an interpreter takes its code.
	scriptFlag = regexp.MustCompile(`^-[a-z]{0,3}[ce]$`)
)

// warnOfMistakenReferences finds each ${…} that its author probably expects to be
// replaced, and that is not.
func (r *reader) warnOfMistakenReferences() {
	ts := r.manifest.templates
	r.warnOfArguments(ts.command)
	plain := slices.Clone(ts.env)
	if s := ts.server; s != nil {
		r.warnOfArguments(s.args)
		plain = slices.Concat(plain, s.headers, []template{s.command, s.dir, s.url})
	}
	for _, t := range plain {
		r.warnOfTemplate(t, false, nil)
	}
}

// warnOfArguments passes over the variables that the manifest gives a program,
// since some programs replace those in their own arguments.
func (r *reader) warnOfArguments(words []template) {
	inScript := false
	for _, word := range words {
		r.warnOfTemplate(word, inScript, r.manifest.templates.env)
		inScript = inScript || scriptFlag.MatchString(word.text)
	}
}

func (r *reader) warnOfTemplate(t template, inScript bool, given []template) {
	for _, match := range braced.FindAllStringSubmatch(t.text, -1) {
		written, name := match[0], match[1]
		if strings.HasPrefix(written, "$$") || t.reads(name+"}") || name+"}" == reference.PluginDir ||
			slices.ContainsFunc(given, func(variable template) bool { return variable.key == name }) ||
			inScript && strings.Contains(t.text, name+"=") {
			continue
		}
		if advice := t.adviceOn(name, inScript); advice != "" {
			r.warn(t.at.Saying("%s is passed on as text; %s", jsondoc.Shorten(written), advice))
		}
	}
}

// adviceOn says what to write for ${name}, or is "" if that is probably meant as it is.
func (t template) adviceOn(name string, inScript bool) string {
	isVariable := reference.IsVariable(name) && !inScript
	switch {
	case likeDataDir.MatchString(name):
		return "write ${data_dir} for the plugin's data folder"
	case likeRoot.MatchString(name):
		return "write a relative path, which starts at the plugin's folder"
	case !t.reads(reference.Env) && (isVariable || likeEnv.MatchString(name) || likeConfig.MatchString(name)):
		return `"command" takes only ${data_dir}, so hand the value over in "env"`
	case likeConfig.MatchString(name):
		return "write ${config.KEY} for a value of the config"
	case likeEnv.MatchString(name):
		return "write ${env:NAME} for a variable of the host"
	case isVariable:
		return "write ${env:" + jsondoc.Shorten(name) + "} for that variable of the host"
	}
	return ""
}

// mistakenReferences warns of ${data_dir} in a config, where it is no reference.
func (c *Config) mistakenReferences() (warnings Problems) {
	const dataDir = "${" + reference.DataDir
	if !bytes.Contains(c.Redacted, []byte(dataDir)) {
		return nil
	}
	root, _ := jsondoc.Parse(c.Redacted) // nil only past the size limit
	if root == nil {
		return nil
	}
	jsondoc.Walk(root.Value, func(path jsondoc.Path, value any) {
		if text, _ := value.(string); strings.Contains(text, dataDir) {
			const message = dataDir + ` is passed on as text; it is replaced only in the manifest's "mcp", "command" and "env"`
			warnings = append(warnings, Problem{File: ConfigFileName, Field: jsondoc.FieldName(root.Value, path, nil), Message: message})
		}
	})
	return warnings
}
