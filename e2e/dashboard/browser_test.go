// Package dashboard_test uses the dashboard in headless Chromium.
package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/plughost/plughost/e2e/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// startBrowser starts a Chromium that can reach nothing but loopback.
func startBrowser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(rig.Need(t, "chromium")), chromedp.StartTimeout(rig.Patience), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// A tab fails its test if the page throws, warns, or breaks its security policy.
type tab struct {
	*testing.T
	ctx context.Context
}

func openTab(t *testing.T, browser context.Context) tab {
	ctx, cancel := chromedp.NewContext(browser)
	messages := chromedp.Console(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for m, err := range messages {
			if err == nil && m.Source != "network" && m.Source != "recommendation" {
				t.Errorf("the console says: %v", m)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		reader.Wait()
	})
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 900))
	return b
}

func run[T any](b tab, action chromedp.Action[T]) T {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, rig.Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	run(b, chromedp.Steps(steps...))
}

func (b tab) eval(expression string) string {
	b.Helper()
	return run(b, chromedp.Evaluate[string]("String("+expression+")"))
}

// until waits for a JavaScript expression to be true.
func (b tab) until(format string, args ...any) {
	b.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(rig.Patience); b.eval("Boolean("+condition+")") != "true"; time.Sleep(25 * time.Millisecond) {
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

// fill types over what a field holds.
func (b tab) fill(selector, text string) {
	b.Helper()
	b.count(selector, 1)
	b.eval(fmt.Sprintf("(e => { e.focus(); e.select() })(document.querySelector(%q))", selector))
	b.keys("\b" + text)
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
	b.do(chromedp.KeyEvent(text))
}

// signIn opens the link that the command prints.
func (b tab) signIn(h *rig.Host) (link string) {
	b.Helper()
	link = strings.TrimSpace(h.CLI("ui"))
	b.do(chromedp.Navigate(link))
	b.shows("#bar", "Sign out")
	return link
}
