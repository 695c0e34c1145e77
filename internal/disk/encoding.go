package disk

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/plughost/plughost/internal/jsondoc"
)

func ReadJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

// EncodeJSON returns one line of JSON, in which <, > and & stay as they are.
func EncodeJSON(value any) ([]byte, error) {
	var text bytes.Buffer
	err := jsondoc.NewEncoder(&text).Encode(value)
	return text.Bytes(), err
}

// WriteJSON replaces a file atomically and durably, by way of a file in the folder staging.
func WriteJSON(path, staging string, value any) error {
	content, err := EncodeJSON(value)
	if err != nil {
		return err
	}
	return WriteFile(path, staging, content)
}

// ReadGob decodes a file. Lists of paths are gob, because they are long and JSON cannot hold every file name.
func ReadGob(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(content)).Decode(into)
}

func EncodeGob(value any) ([]byte, error) {
	var content bytes.Buffer
	err := gob.NewEncoder(&content).Encode(value)
	return content.Bytes(), err
}

func WriteGob(path, staging string, value any) error {
	content, err := EncodeGob(value)
	if err != nil {
		return err
	}
	return WriteFile(path, staging, content)
}

// WriteFile replaces a file atomically and durably with one that only the user can read.
func WriteFile(path, staging string, content []byte) error {
	if err := renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(staging)); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}
