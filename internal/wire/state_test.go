package wire

import (
	"io"
	"strings"
	"testing"

	"github.com/plughost/plughost/internal/protocol"
)

func TestOnlyAStateMayPassTheLimitOfAMessage(t *testing.T) {
	t.Parallel()
	p, large := connect(t), text(MaxMessage+100)
	tool := p.start(request{})
	p.readLine()
	unload := p.start(request{handler: OnUnload})
	p.readLine()
	p.writeLine(`{"jsonrpc":"2.0","id":1,"result":` + large + "}")
	next(t, tool).fails(t, TooLarge, "16 MB")
	p.writeLine(`{"result":` + large + `,"id":2,"jsonrpc":"2.0"}`)
	next(t, unload).is(t, large)
}

func TestAStateOverItsLimit(t *testing.T) {
	t.Parallel()
	p, megabyte := connect(t), strings.Repeat("x", 1<<20)
	unload := p.start(request{handler: OnUnload})
	p.readLine()
	_, _ = io.WriteString(p.output, `{"jsonrpc":"2.0","id":1,"result":"`)
	for range protocol.MaxState>>20 + 1 {
		_, _ = io.WriteString(p.output, megabyte)
	}
	p.writeLine(`"}`)
	next(t, unload).fails(t, TooLarge, "the state is over the limit of 256 MB")
	if logged := next(t, p.logged); strings.Contains(logged, "xxx") {
		t.Errorf("the log has the state: %s", logged)
	}
}
