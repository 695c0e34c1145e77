package client

import "net/url"

// DashboardURL returns the link that signs in with a code. The code is in the
// fragment, which a browser puts in no request and no referrer.
func (c *Client) DashboardURL(code string) string {
	link := url.URL{Scheme: "http", Host: c.address, Path: "/", Fragment: "code=" + code}
	return link.String()
}
