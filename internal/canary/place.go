package canary

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
)

// Place gives a session its percentile, from 0 up to but not including 100, and its cohort.
// A task goes to the candidate if its percentile is under the share, so a higher share
// moves no session back. Every host gives the same answer, and each digest draws anew.
// A task with no session is placed at random.
func Place(session, digest string) (percentile float64, cohort uint64) {
	if session == "" {
		return rand.Float64() * 100, rand.Uint64()
	}
	sum := sha256.Sum256([]byte(digest + "\x00" + session))
	return float64(binary.BigEndian.Uint32(sum[:])) / (1 << 32) * 100, binary.BigEndian.Uint64(sum[4:])
}
