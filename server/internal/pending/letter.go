package pending

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"net/http"
	"time"

	"github.com/plughost/plughost/server/internal/access"
)

const (
	// pickUpTimeout is how long a request waits for its desk to take it.
	pickUpTimeout = 3 * time.Second
	// A desk sends a part of its reply at least each heartbeat. Either end gives up on the other after patience.
	heartbeat, patience = time.Second, 10 * time.Second
	// replyInterval is how often either end looks at the reply without a wake-up.
	replyInterval = 100 * time.Millisecond
	// maxPart is how much of a reply may wait to be sent before its handler is held up.
	maxPart = 1 << 20
)

// A letter is a request on its way to a desk.
type letter struct {
	From        access.Identity
	Method, URL string
	Header      http.Header
	Body        []byte
}

// A part is the next piece of the reply. The reply's key holds one at a time: the desk puts it, and the sender deletes it.
type part struct {
	Number int // from 1; one that was put twice is read once
	Status int // 0 until the handler has written
	Header http.Header
	Body   []byte
	Last   bool
}

// What the reply's key may hold in place of a part.
const (
	markUnexpected = "unexpected" // the desk has no such id
	markLeft       = "left"       // the client has gone
)

func replyKey(ticket string) string { return "forwarded/reply/" + ticket }

func digestOf(id string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(id))) }

// cipherOf hides answers and results from the database, which has only the id's digest.
func cipherOf(id string) cipher.AEAD {
	key := sha256.Sum256([]byte("key of " + id))
	block, _ := aes.NewCipher(key[:]) // the key has the right size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func seal[T letter | part](id, ticket string, message T) []byte {
	var plain bytes.Buffer
	_ = gob.NewEncoder(&plain).Encode(message) // both types always encode
	return cipherOf(id).Seal(nil, nil, plain.Bytes(), []byte(ticket))
}

func unseal[T letter | part](id, ticket string, sealed []byte) (message T, _ error) {
	plain, err := cipherOf(id).Open(nil, nil, sealed, []byte(ticket))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(plain)).Decode(&message)
	}
	return message, err
}
