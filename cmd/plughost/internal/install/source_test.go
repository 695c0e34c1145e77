package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSourcesAsTheyAreRecorded(t *testing.T) {
	for _, test := range []struct{ source, to, want string }{
		{"npm:@scope/server@^1", "2.0.0", "npm:@scope/server@2.0.0"},
		{"npm:@scope/server@1.0.0", "latest", "npm:@scope/server"},
		{"pypi:server@1.2", "", "pypi:server==1.2"},
		{"pypi:Some_Server[cli]==1", "2", "pypi:some-server[cli]==2"},
		{"pypi:server", "<3", "pypi:server<3"},
		{"pypi:git+https://host/repo", "2", "error: its package comes from a URL"},
		{"git+https://me:p@ss@host/repo.git?token=x", "", "https://host/repo.git"},
		{"https://token@host/repo", "", "https://host/repo"},
		{"ssh://git:pass@host/repo", "", "ssh://git@host/repo"},
		{"git@host:team/repo.git", "", "git@host:team/repo.git"},
		{"git@host:team/repo.git", "2", "error: it comes from a repository"},
		{"/a.mcpb", "/b.MCPB", "/b.MCPB"},
		{"https://me:pass@host/a.mcpb", "", "error: download https://host/a.mcpb,"},
		{"https://github.com/a/b/tree/v1/x/y", "", "error: https://github.com/a/b/tree/v1/x/y is a web page; did you mean: plughost add https://github.com/a/b --ref v1 --path x/y"},
		{"https://host/repo#v1", "", `error: https://host/repo#v1 has a "#"`},
		{"npm:server==1", "", "error: npm writes a version as"},
		{"server", "", "error: say which registry"},
		{"ssh://-oProxyCommand=x/repo", "", "error: found the source"},
		{"ext::program", "", "error: found the source"},
	} {
		s, err := parseSource(test.source)
		if err == nil && test.to != "" {
			s, err = s.at(test.to)
		}
		got := s.String()
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != test.want && (err == nil || !strings.HasPrefix(got, test.want)) {
			t.Errorf("%s to %q: got %s, want %s", test.source, test.to, got, test.want)
		}
	}
}

func TestARecordIsReadAsPeopleSaveIt(t *testing.T) {
	for text, wantErr := range map[string]string{
		"\ufeff{\r\n\"source\": \"npm:a\", // mine\r\n}": "",
		`{"source": "npm:a", "whith": []}`:               `unknown field "whith"`,
		`{"source": "npm:a", "files": {"../x": "0"}}`:    "no path inside the folder",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, recordFile), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if r, err := readRecord(dir); r.Source != "npm:a" || (err == nil) != (wantErr == "") || err != nil && !strings.Contains(err.Error(), wantErr) {
			t.Errorf("%q: got %+v and %v, want the error %q", text, r, err, wantErr)
		}
	}
}
