package server_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/server"
)

func ExampleNew() {
	h, err := host.New(host.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close(context.Background())

	mux := http.NewServeMux()
	api := server.New(h, server.Options{Tokens: []string{"open sesame"}})
	mux.Handle("/plugins/", http.StripPrefix("/plugins", api))

	request := httptest.NewRequest("POST", "/plugins/v1/events/order_placed", strings.NewReader(`{"id": 7}`))
	request.Header.Set("Authorization", "Bearer open sesame")
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, request)
	fmt.Print(response.Body)
	// Output: {"context":{},"payload":{"id":7}}
}
