package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/plughost/plughost/e2e/internal/rig"
	"github.com/plughost/plughost/host"
)

// makeTrouble does one thing to the plugin. It seldom waits for the effect, so
// the next often lands in the middle of a step.
func (p *player) makeTrouble(dice *rand.Rand) {
	time.Sleep(upTo(dice, 150*time.Millisecond))
	if p.reloads()**calls > p.served.Load()**reloads {
		return // spread the reloads over all the calls
	}
	deed := p.draw(dice)
	p.mu.Lock()
	p.deeds[deed]++
	p.mu.Unlock()
}

func (p *player) draw(dice *rand.Rand) (deed string) {
	switch roll := dice.IntN(100); {
	case roll < 2 && !p.permanent:
		p.remove()
		return "removal"
	case roll < 6 && !p.permanent:
		p.disable(upTo(dice, 30*time.Millisecond))
		return "disable"
	case roll < 16 && !p.immortal && p.kill():
		return "kill"
	case 16 <= roll && roll < 28:
		p.command(func(ctx context.Context) error { return p.Rollback(ctx, p.name, host.RollbackOptions{}) })
		return "rollback"
	case 28 <= roll && roll < 33:
		p.reload()
		return "reload"
	case 33 <= roll && roll < 50:
		p.editBadly(dice)
		return "bad-edit"
	case 50 <= roll && roll < 62:
		p.configureWell()
		return "config-edit"
	}
	p.editWell()
	return "edit"
}

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(limit)))
}

func (p *player) editBadly(dice *rand.Rand) {
	edits := []func(){
		func() { p.save("manifest.json", `{"name": `) },
		func() { p.edit(nil, "exits") },
		func() { p.edit(nil, "throws") },
		func() { p.edit(rig.M{"tools": []rig.M{{"name": "visit"}, {"name": "unwritten"}}}) },
		func() { p.edit(rig.M{"dependencies": []string{"absent"}}) },
		func() { p.configure(`{"n": "text"}`) },
		func() { p.configure(`{"refuse": true}`) },
	}
	edits[dice.IntN(len(edits))]()
}

// command gives an order, which the host may refuse but must answer.
func (p *player) command(order func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	if err := order(ctx); !errors.Is(err, host.Conflict) && !errors.Is(err, host.Invalid) {
		p.check(err)
	}
}

func (p *player) reload() {
	p.command(func(ctx context.Context) error { return p.Reload(ctx, p.name, host.ReloadOptions{}) })
}

// kill ends the serving process. The outage lasts only until the host has
// noticed: calls after that must wait for the restart.
func (p *player) kill() (done bool) {
	const mostInARow = 3 // short of a crash loop
	if p.kills == mostInARow {
		p.editWell()
		p.reload()
		p.kills = 0
	}
	pid := p.status().PID
	if pid == 0 {
		return false
	}
	p.kills++
	defer p.beginOutage(p.name)()
	if syscall.Kill(pid, syscall.SIGKILL) != nil {
		return false
	}
	p.until(func() string { return unless(p.status().PID != pid, p.name+" was killed, and the host never noticed") })
	return true
}

func (p *player) remove() {
	defer p.beginOutage(p.withDependents()...)()
	away := p.path(p.name + ".away")
	p.check(os.Rename(p.folder(), away))
	p.until(func() string { return unless(p.status().Name == "", p.name+" was removed, but is still there") })
	p.check(os.Rename(away, p.folder()))
	p.until(func() string { return unless(p.status().Name != "", p.name+" did not return") })
}

// disable enables the plugin again soon, often while it still drains.
func (p *player) disable(span time.Duration) {
	defer p.beginOutage(p.withDependents()...)()
	ctx, cancel := context.WithTimeout(context.Background(), span)
	defer cancel()
	if err := p.Disable(ctx, p.name); ctx.Err() == nil {
		p.check(err)
	}
	p.command(func(ctx context.Context) error { return p.Enable(ctx, p.name) })
}

func (p *player) withDependents() []string {
	names := []string{p.name}
	for _, other := range p.cast {
		if slices.Contains(other.needs, p.name) {
			names = append(names, other.withDependents()...)
		}
	}
	return names
}

// An outage is a time in which calls that touch certain plugins may fail.
type outage struct {
	plugins  []string
	from, to time.Time
}

func (w *world) beginOutage(plugins ...string) (end func()) {
	o := &outage{plugins: plugins, from: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outages = append(w.outages, o)
	return func() { o.to = time.Now() }
}

func unless(fine bool, complaint string) string {
	if fine {
		return ""
	}
	return complaint
}
