package strictjson

import "testing"

func TestLowerCamel(t *testing.T) {
	for name, want := range map[string]string{
		"Path": "path", "ID": "id", "IDs": "ids", "URLsSeen": "urlsSeen", "URLPath": "urlPath", "HTTPUser": "httpUser", "UserIDs": "userIDs",
	} {
		if got := lowerCamel(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
