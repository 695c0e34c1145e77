// Package dashboard holds the files of the dashboard. They are served as they
// are written, and refer to each other and to the API by relative addresses.
package dashboard

import (
	"embed"
	"net/http"
	"path"
)

//go:embed index.html assets
var files embed.FS

// policy lets the page load only its own files and talk only to its own host.
// Its last part makes the browser refuse to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Serve sends a file, such as "index.html", and reports whether it exists.
func Serve(w http.ResponseWriter, name string) bool {
	content, err := files.ReadFile(name)
	if err != nil {
		return false
	}
	// Not mime.TypeByExtension: the system's tables can override it.
	w.Header().Set("Content-Type", map[string]string{
		".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml",
	}[path.Ext(name)]+"; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	_, _ = w.Write(content) // a client that has left cannot be told
	return true
}
