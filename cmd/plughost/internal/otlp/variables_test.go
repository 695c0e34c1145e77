package otlp

import (
	"fmt"
	"strings"
	"testing"
)

// settings reads variables that are written as "NAME=VALUE NAME=VALUE", with _ for OTEL_EXPORTER_OTLP_.
func settings(text string) map[string]string {
	variables := map[string]string{}
	for _, pair := range strings.Fields(text) {
		name, value, _ := strings.Cut(pair, "=")
		if rest, short := strings.CutPrefix(name, "_"); short {
			name = exporterPrefix + rest
		}
		variables[name] = value
	}
	return variables
}

func TestVariables(t *testing.T) {
	const on = "_ENDPOINT=http://c "
	for text, want := range map[string]string{
		"":                    "off",
		"OTEL_SERVICE_NAME=a": "off",
		on + "OTEL_SDK_DISABLED=TRUE _PROTOCOL=wrong": "off",
		on + "OTEL_TRACES_EXPORTER=none":              "off",

		"OTEL_TRACES_EXPORTER=otlp":                              "http://localhost:4318/v1/traces http/protobuf",
		"_ENDPOINT=https://u:hunter2@c/otlp/?key=hunter2":        "https://c/otlp/v1/traces ",
		on + "_TRACES_ENDPOINT=http://d/x _PROTOCOL=http/json":   "http://d/x http/json",
		"_ENDPOINT=c:4317 _PROTOCOL=wrong _TRACES_PROTOCOL=grpc": "https://c:4317 grpc",
		"_ENDPOINT=c:4317 _PROTOCOL=grpc _INSECURE=true":         "http://c:4317 grpc",
		on + "_HEADERS=a=Basic%20b+c==,d=%2C, _TIMEOUT=1500":     "map[A:[Basic b+c==] D:[,]] 1.5s",

		"_ENDPOINT=c:4318?key=hunter2":                                     "OTLP_ENDPOINT: want a URL that begins with http://",
		on + "OTEL_SDK_DISABLED=1":                                         `OTEL_SDK_DISABLED: "1" is not supported; want one of false, true`,
		"OTEL_TRACES_EXPORTER=console":                                     `OTEL_TRACES_EXPORTER: "console" is not supported`,
		on + "_PROTOCOL=http":                                              "want one of http/protobuf, http/json, grpc",
		on + "_TRACES_HEADERS=a=b,key:hunter2":                             "OTLP_TRACES_HEADERS: item 2 cannot be read",
		on + "_HEADERS=key:hunter2==":                                      "item 1 cannot be read",
		on + "_HEADERS=a=hunter2%0A":                                       "item 1 cannot be read",
		on + "_TIMEOUT=10s":                                                "times are in milliseconds",
		on + "_COMPRESSION=zstd":                                           "want one of none, gzip",
		on + "_CERTIFICATE=variables_test.go":                              "has no certificate",
		on + "_CLIENT_KEY=hunter2":                                         "want the paths of two PEM files",
		on + "OTEL_TRACES_SAMPLER=jaeger_remote":                           "OTEL_TRACES_SAMPLER: ",
		on + "OTEL_BSP_MAX_QUEUE_SIZE=0":                                   "OTEL_BSP_MAX_QUEUE_SIZE: ",
		on + "OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=25": "want a number from 0 to 1",
	} {
		variables := settings(text)
		c, err := environment(func(name string) string { return variables[name] }).collector()
		got := "off"
		if err != nil {
			got = err.Error()
		} else if c != nil {
			got = fmt.Sprint(c, " ", c.protocol, " ", c.header, c.timeout)
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}
