package statedir

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// callerDigests has the SHA-256 of each token that a named caller has ever had. Commands and the
// host read one variable for their token, and a caller's must not become an admin's once it is revoked.
const callerDigests AccessFile = "caller-digests"

// DigestOf returns a token's SHA-256 in hexadecimal.
func DigestOf(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// NoteCallers adds the digests of named callers' tokens to those that dir has.
func NoteCallers(dir string, digests []string) error {
	line, err := callerDigests.Read(dir)
	known := strings.Fields(line)
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(known, digests))))
	if err != nil || len(all) == len(known) {
		return err
	}
	return callerDigests.Write(dir, strings.Join(all, " "))
}

// WasCallers reports whether a token is the call token, or has ever been a named caller's. If that cannot be read, it may have been.
func WasCallers(dir, token string) bool {
	line, err := callerDigests.Read(dir)
	callToken, callErr := CallToken.Read(dir)
	return err != nil || callErr != nil || token == callToken || strings.Contains(line, DigestOf(token))
}
