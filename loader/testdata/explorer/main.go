package main

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"

	"github.com/plughost/plughost/sdk/plugin"
)

type args struct {
	At, Over string
	MB       int
}

func tool(f func(args) (string, error)) plugin.Func {
	return plugin.Typed(func(_ context.Context, _ plugin.Call, in args) (*string, error) {
		out, err := f(in)
		return &out, err
	})
}

func main() {
	var hoard [][]byte
	plugin.Serve(plugin.Plugin{Tools: map[string]plugin.Func{
		"read": tool(func(in args) (string, error) {
			text, err := os.ReadFile(in.At)
			return string(text), err
		}),
		"write": tool(func(in args) (string, error) {
			return "", os.WriteFile(filepath.Join(cmp.Or(in.At, os.TempDir()), "written"), []byte("x"), 0o600)
		}),
		"send": tool(func(in args) (string, error) {
			if in.Over != "unix" {
				in.At = "127.0.0.1:" + in.At
			}
			connection, err := net.Dial(in.Over, in.At)
			if err != nil {
				return "", err
			}
			defer connection.Close()
			_, err = connection.Write([]byte("x"))
			return "", err
		}),
		"leak": tool(func(in args) (string, error) {
			for range in.MB {
				hoard = append(hoard, bytes.Repeat([]byte("x"), 1<<20))
			}
			return "", nil
		}),
	}})
}
