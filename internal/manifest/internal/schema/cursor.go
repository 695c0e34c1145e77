package schema

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode/utf8"
)

// A cursor moves through valid JSON. Unlike a json.Decoder, it allocates
// nothing for what it passes over.
type cursor struct {
	text []byte
	at   int
}

// peek moves to the next value or closing bracket, and returns its first byte.
func (c *cursor) peek() byte {
	for ; ; c.at++ {
		if b := c.text[c.at]; b > ' ' && b != ',' && b != ':' {
			return b
		}
	}
}

// more reports whether the list or object goes on, and otherwise leaves it.
func (c *cursor) more() bool {
	if b := c.peek(); b != ']' && b != '}' {
		return true
	}
	c.at++
	return false
}

// scalar passes the string, number or word that peek has found, and returns it as written.
func (c *cursor) scalar() []byte {
	text, end := c.text[c.at:], 1
	if text[0] == '"' {
		for ; text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		end++
	} else {
		for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != ']' && text[end] != '}' {
			end++
		}
	}
	c.at += end
	return text[:end]
}

func isNumber(scalar []byte) bool { return scalar[0] == '-' || '0' <= scalar[0] && scalar[0] <= '9' }

// digits returns about how long a number is without an exponent.
func digits(number []byte) int {
	exponent := 0
	if at := bytes.IndexAny(number, "eE"); at >= 0 {
		exponent, _ = strconv.Atoi(string(number[at+1:]))
	}
	return len(number) + max(exponent, -exponent)
}

func decodeScalar(scalar []byte) any {
	switch scalar[0] {
	case '"':
		return unquote(scalar)
	case 't', 'f':
		return scalar[0] == 't'
	case 'n':
		return nil
	}
	return json.Number(scalar)
}

func unquote(quoted []byte) string {
	if bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) {
		return string(quoted[1 : len(quoted)-1])
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // it is valid
	return text
}
