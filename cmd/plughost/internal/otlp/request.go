package otlp

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// newClient follows no redirect, so that the headers go only to their own address.
func (c *collector) newClient() *http.Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: c.tls, IdleConnTimeout: time.Minute, Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(c.protocol != overGRPC)
	transport.Protocols.SetHTTP2(true)
	transport.Protocols.SetUnencryptedHTTP2(c.protocol == overGRPC)
	return &http.Client{Transport: transport, Timeout: c.timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// encode returns the header and the body of a request. TracesData is the same
// on the wire as the service's request, whose package imports gRPC.
func (c *collector) encode(spans []*tracepb.ResourceSpans) (http.Header, []byte, error) {
	header, marshal, compressed := c.header.Clone(), proto.Marshal, "Content-Encoding"
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "plughost"))
	switch c.protocol {
	case overProtobuf:
		header.Set("Content-Type", "application/x-protobuf")
	case overJSON:
		header.Set("Content-Type", "application/json")
		marshal = marshalJSON
	case overGRPC:
		header.Set("Content-Type", "application/grpc")
		header.Set("Te", "trailers")
		compressed = "Grpc-Encoding"
	}
	body, err := marshal(&tracepb.TracesData{ResourceSpans: spans})
	frame := []byte{0} // gRPC's: whether the message is compressed, and its length
	if c.gzip {
		header.Set(compressed, "gzip")
		body, frame[0] = compress(body), 1
	}
	if c.protocol == overGRPC {
		body = append(binary.BigEndian.AppendUint32(frame, uint32(len(body))), body...)
	}
	return header, body, err
}

// marshalJSON writes OTLP's JSON, which unlike protobuf's has its ids in hex.
func marshalJSON(message proto.Message) ([]byte, error) {
	text, err := protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(message)
	id := regexp.MustCompile(`"(traceId|spanId|parentSpanId)": *"([^"]*)"`) // within a string the quotes would be escaped
	return id.ReplaceAllFunc(text, func(member []byte) []byte {
		parts := id.FindSubmatch(member)
		value, _ := base64.StdEncoding.AppendDecode(nil, parts[2])
		return fmt.Appendf(nil, `"%s":"%x"`, parts[1], value)
	}), err
}

func compress(body []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(body) // a buffer takes all
	_ = writer.Close()
	return compressed.Bytes()
}

// A refusal is a collector's answer other than success. It has none of the
// collector's words, which may quote a header.
type refusal struct {
	status    string
	temporary bool
	wait      time.Duration // that the collector asks for
}

func (r refusal) Error() string { return "it answered " + r.status }

// post makes one request.
func (c *collector) post(ctx context.Context, client *http.Client, header http.Header, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header.Clone()
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // its text has the query
		return fmt.Errorf("%w%s", failure.Err, c.portHint())
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, io.LimitReader(response.Body, 1<<20)); err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return httpRefusal(response)
	}
	if c.protocol == overGRPC {
		return grpcRefusal(cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status")))
	}
	return nil
}

// portHint speaks up if the port is the usual one of another protocol.
func (c *collector) portHint() string {
	switch port := c.url.Port(); {
	case port == "4317" && c.protocol != overGRPC:
		return "; port 4317 is usually for gRPC, so use 4318 or set " + exporterPrefix + "PROTOCOL=grpc"
	case port == "4318" && c.protocol == overGRPC:
		return "; port 4318 is usually for HTTP, so use 4317 or set " + exporterPrefix + "PROTOCOL=http/protobuf"
	}
	return ""
}

const keyHint = "; check the key in " + exporterPrefix + "HEADERS"

func httpRefusal(response *http.Response) error {
	code := response.StatusCode
	r := refusal{status: fmt.Sprint(code, " ", http.StatusText(code))}
	switch code {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
		r.temporary, r.wait = true, time.Duration(seconds)*time.Second
	case http.StatusUnauthorized, http.StatusForbidden:
		r.status += keyHint
	case http.StatusNotFound:
		r.status += "; /v1/traces is added to " + exporterPrefix + "ENDPOINT, but not to " + exporterPrefix + "TRACES_ENDPOINT"
	}
	return r
}

// grpcRefusal returns nil for success.
func grpcRefusal(status string) error {
	const (
		deadlineExceeded, permissionDenied, exhausted = 4, 7, 8
		aborted, unavailable, unauthenticated         = 10, 14, 16
	)
	code, err := strconv.Atoi(status)
	switch {
	case err != nil:
		return refusal{status: "without a gRPC status; check " + exporterPrefix + "PROTOCOL"}
	case code == 0:
		return nil
	case code == permissionDenied || code == unauthenticated:
		return refusal{status: fmt.Sprint("gRPC status ", code, keyHint)}
	}
	return refusal{status: fmt.Sprint("gRPC status ", code), temporary: slices.Contains([]int{deadlineExceeded, exhausted, aborted, unavailable}, code)}
}
