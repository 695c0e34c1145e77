package launch

import (
	"bufio"
	"context"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/disk"
	"github.com/plughost/plughost/loader/internal/process"
)

// printCodeRange prints the size of the largest mapping that can be both written and run.
const printCodeRange = `String(Math.max(0, ...Array.from(
  fs.readFileSync("/proc/self/maps", "utf8").matchAll(/^(\w+)-(\w+) rwx/gm),
  ([, start, end]) => parseInt(end, 16) - parseInt(start, 16))))`

// codeRange returns the bytes that Node sets aside for compiled code as it starts. From Node 24
// on they are writable at once, so a memory limit counts them though they are not in use.
// Their number differs by processor, and no flag sets it.
func (l *Launcher) codeRange(ctx context.Context) int64 {
	node, err := l.find(ctx, nodeJS)
	if err != nil {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	answer, _ := process.Output(ctx, process.Command{Path: node, Args: []string{"-p", printCodeRange}, Env: Inherited()})
	size, _ := strconv.ParseInt(strings.TrimSpace(string(answer)), 10, 64) // 0 where there is no /proc, and no limit either
	return size
}

var nodeScript = regexp.MustCompile(`^#!.*[/ ]node\b`)

// runsOnNode reports whether a program is Node, or a script for it, as npx and the programs of packages are.
func runsOnNode(program string) bool {
	if name := filepath.Base(program); name == nodeJS.name || name == "nodejs" {
		return true
	}
	file, err := disk.OpenRegular(program)
	if err != nil {
		return false
	}
	defer file.Close()
	first, _, _ := bufio.NewReader(file).ReadLine()
	return nodeScript.Match(first)
}
