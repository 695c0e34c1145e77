package snapshot

import (
	"regexp"
	"strings"
	"unicode"
)

// vimTestFile is the file with which vim tests whether a folder is writable. It is
// litter only at the top, since subfolders may hold numbered data files.
const vimTestFile = "4913"

func IsPackageFolder(name string) bool { return name == "node_modules" || name == ".venv" }

// IsLitter reports whether a name is that of something a tool leaves behind, and so no part of a plugin.
func IsLitter(name string) bool {
	switch name {
	case ".git", ".hg", ".svn", ".jj", ".idea", ".vscode", ".plughost", "plughost-source.json", "_debug.txt",
		".mypy_cache", ".pytest_cache", ".ruff_cache", "Thumbs.db", "desktop.ini", "lost+found":
		return true
	}
	return isPackageLitter(name) || isVolumeInternal(name) || temporaryName.MatchString(name) || hasRandomSuffix(name)
}

// isNodeSDK is true for a copy of the SDK that an author has installed for editors and tests.
// Node would prefer it to the host's own, though it may be older, or a link that leads away.
func isNodeSDK(relative string) bool {
	const installed = "node_modules/plughost"
	return relative == installed || strings.HasSuffix(relative, "/"+installed)
}

// isPackageLitter is all that is left out of installed packages, whose files may have any name.
func isPackageLitter(name string) bool { return name == "__pycache__" || name == ".DS_Store" }

// isVolumeInternal is true for a Kubernetes volume's ..data link and its dated folders.
func isVolumeInternal(name string) bool { return strings.HasPrefix(name, "..") && name != ".." }

var temporaryName = regexp.MustCompile(`(?s)^(?:` + strings.Join([]string{
	`.*~`,                               // backups of many editors
	`\..*\.sw[a-px]x?`,                  // vim
	`#.*#|\.#.*`,                        // Emacs
	`.*___jb_(?:tmp|old|bak)___`,        // JetBrains
	`.*\.(?:crswap|kate-swp|vsctmp)`,    // Chrome, Kate, VS Code
	`\.goutputstream-.*|\.~lock\..*`,    // GNOME, LibreOffice
	`\._.*|.*\.sb-[0-9a-f]{8}-.*`,       // macOS
	`.*:Zone\.Identifier`,               // Windows downloads under WSL
	`\.(?:nfs|fuse_hidden)[0-9a-f]+`,    // deleted while open
	`.*\.tmp(?:[.-]?[0-9][0-9a-f.-]*)?`, // atomic writes: x.tmp, x.tmp.123.456
	`\..*\..*[0-9]{9}`,                  // atomic writes: .x.json123456789
}, "|") + `)$`)

var mkstempName = regexp.MustCompile(`(?s)^(?:sed|\.tmp|\..+\.)[0-9A-Za-z]{6}$`)

// hasRandomSuffix is true for the temporary files of sed -i and rsync. A capital
// inside the suffix tells them from words, as in "sediments" and ".env.sample".
func hasRandomSuffix(name string) bool {
	return mkstempName.MatchString(name) && strings.ContainsFunc(name[len(name)-5:], unicode.IsUpper)
}
