// Package dashboard_test uses the dashboard in headless Chromium and Firefox.
package dashboard_test

import (
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A browser has one tab, which the tests use in turn.
type browser interface {
	navigate(url string) error
	// evaluate returns the string that an expression gives or promises.
	evaluate(expression string) (string, error)
	keys(text string) error
	paste(text string) error
	resize(width, height int) error
	complaints() []any
}

// A console collects what pages have thrown or warned of.
type console struct {
	mu       sync.Mutex
	messages []any
}

func (c *console) note(message any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages = append(c.messages, message)
}

// complaints returns the messages since its last call.
func (c *console) complaints() (messages []any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	messages, c.messages = c.messages, nil
	return messages
}

// A tab fails its test if the page throws, warns, or breaks its security policy.
type tab struct {
	*testing.T
	browser browser
}

// useTab gives a test the tab at a desktop's size, and leaves it blank and signed out.
func useTab(t *testing.T, in browser, test func(tab)) {
	b := tab{t, in}
	b.resize(1280, 900)
	defer func() {
		b.eval(`location.protocol.startsWith("http") && sessionStorage.clear()`)
		b.open("about:blank")
		for _, message := range in.complaints() {
			t.Errorf("the console says: %v", message)
		}
	}()
	test(b)
}

// found returns the path of a program, or "".
func found(program string) string {
	path, _ := exec.LookPath(program)
	return path
}

func (b tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b tab) open(url string) {
	b.Helper()
	b.must(b.browser.navigate(url))
}

func (b tab) resize(width, height int) {
	b.Helper()
	b.must(b.browser.resize(width, height))
}

func (b tab) eval(expression string) string {
	b.Helper()
	value, err := b.browser.evaluate("Promise.resolve((" + expression + ")).then(String)")
	b.must(err)
	return value
}

// until waits for a JavaScript expression to be true. It waits in the page, where asking costs least.
func (b tab) until(format string, args ...any) {
	b.Helper()
	condition := fmt.Sprintf(format, args...)
	const wait = `(async () => {
		for (let i = 0; i < 200; i++, await new Promise(next => setTimeout(next, 20))) if (%s) return true
	})()`
	for deadline := time.Now().Add(rig.Patience); b.eval(fmt.Sprintf(wait, condition)) != "true"; {
		if time.Now().After(deadline) {
			b.Fatalf("waited in vain for %s\nThe page says:\n%.3000s", condition, b.eval("document.body.innerText"))
		}
	}
}

// shows waits until an element that matches the selector has all these texts.
func (b tab) shows(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text)
	}
}

func (b tab) count(selector string, want int) {
	b.Helper()
	b.until("document.querySelectorAll(%q).length === %d", selector, want)
}

// visit follows a link within the page.
func (b tab) visit(fragment string) {
	b.Helper()
	b.eval(fmt.Sprintf("location.hash = %q", fragment))
	place, _, _ := strings.Cut(fragment, "?")
	b.count(fmt.Sprintf("#view > [data-key=%q]", place), 1)
}

// press reaches the button or link with this text by the Tab key, and presses Enter.
func (b tab) press(text string) {
	b.Helper()
	b.shows("a, button", text)
	for range 100 {
		if b.eval("document.activeElement.textContent") == text {
			b.keys("\r")
			return
		}
		b.keys("\t")
	}
	b.Fatalf("the Tab key does not reach %q", text)
}

// pressIn is press within an element that the Tab key would take long to reach.
func (b tab) pressIn(selector, text string) {
	b.Helper()
	control := fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.textContent === %q)", selector+" :is(a, button)", text)
	b.until("(e => (e?.focus(), e === document.activeElement))(%s)", control)
	b.keys("\r")
}

// fitsAPhone expects that at a phone's width neither the page nor a panel scrolls sideways.
func (b tab) fitsAPhone() {
	b.Helper()
	b.resize(360, 740)
	b.until(`innerWidth === 360 && [...document.querySelectorAll("html, nav, .panel")].every(e => e.scrollWidth <= e.clientWidth)`)
	b.resize(1280, 900)
}

func (b tab) requestsOnlyBelow(url string) {
	b.Helper()
	outside := fmt.Sprintf(`performance.getEntriesByType("resource").map(r => r.name).filter(name => !name.startsWith(%q))`, url)
	rig.Equal(b, "the requests outside "+url, b.eval(outside), "")
}

// fill types over what a field holds.
func (b tab) fill(selector, text string) {
	b.Helper()
	b.count(selector, 1)
	b.eval(fmt.Sprintf("(e => { e.focus(); e.select() })(document.querySelector(%q))", selector))
	b.keys("\b" + text)
}

// paste replaces what a field holds at one stroke.
func (b tab) paste(selector, text string) {
	b.Helper()
	b.fill(selector, "")
	b.must(b.browser.paste(text))
}

// filter goes to the filter by its key. Unlike a keyboard, chromedp then types
// the key although the page has taken it, so that is typed over.
func (b tab) filter(text string) {
	b.Helper()
	b.keys("/")
	b.fill("input[type=search]:focus", text)
}

func (b tab) keys(text string) {
	b.Helper()
	b.must(b.browser.keys(text))
}

// signIn opens the link that the command prints.
func (b tab) signIn(h *rig.Host) (link string) {
	b.Helper()
	link = strings.TrimSpace(h.CLI("ui"))
	b.open(link)
	b.shows("#bar", "Sign out")
	return link
}
