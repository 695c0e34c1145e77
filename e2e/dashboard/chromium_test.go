package dashboard_test

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// chromium is driven by its DevTools protocol.
type chromium struct {
	ctx context.Context
	console
}

// startChromium starts a Chromium that can reach nothing but loopback.
func startChromium(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(rig.Need(t, "chromium")), chromedp.StartTimeout(rig.Patience), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP "+proxyName+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.IgnoreCertErrors,
		// Each of these starts processes that no test needs.
		chromedp.Flag("disable-site-isolation-trials", true), chromedp.Flag("in-process-gpu", true),
		chromedp.Flag("enable-features", "NetworkServiceInProcess2"),
		chromedp.Flag("disable-features", "Translate,BackForwardCache,SpareRendererForSitePerProcess,ProactivelySwapBrowsingInstance,"+
			"WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,OptimizationHints"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	var reader sync.WaitGroup
	t.Cleanup(reader.Wait)
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	// chromedp has asked to hear of each request, node and style sheet, which no test reads.
	for _, stop := range []cdp.Command[cdp.Empty, cdp.Empty]{network.Disable, css.Disable, dom.Disable} {
		if _, err := chromedp.Call(ctx, stop, cdp.Empty{}); err != nil {
			t.Fatal(err)
		}
	}
	c := &chromium{ctx: ctx}
	messages := chromedp.Console(ctx)
	reader.Go(func() {
		for m, err := range messages {
			if err == nil && m.Source != "network" && m.Source != "recommendation" {
				c.note(m)
			}
		}
	})
	return c
}

func (c *chromium) do(action chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, rig.Patience)
	defer cancel()
	return chromedp.Do(ctx, action)
}

func (c *chromium) navigate(url string) error { return c.do(chromedp.Navigate(url)) }

func (c *chromium) evaluate(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, rig.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c *chromium) keys(text string) error { return c.do(chromedp.KeyEvent(text)) }

func (c *chromium) paste(text string) error {
	_, err := chromedp.Call(c.ctx, input.InsertText, input.InsertTextParams{Text: text})
	return err
}

func (c *chromium) resize(width, height int) error {
	return c.do(chromedp.EmulateViewport(int64(width), int64(height)))
}

// click clicks at a point of the window. It is for Chromium only, as is prefer.
func (b tab) click(x, y float64) {
	b.Helper()
	b.must(b.browser.(*chromium).do(chromedp.MouseClickXY(x, y)))
}

// prefer sets the system's colour scheme, until the test ends.
func (b tab) prefer(scheme string) {
	b.Helper()
	set := func(features ...*emulation.MediaFeature) {
		_, err := chromedp.Call(b.browser.(*chromium).ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		b.must(err)
	}
	set(&emulation.MediaFeature{Name: "prefers-color-scheme", Value: scheme})
	b.Cleanup(func() { set() })
}
