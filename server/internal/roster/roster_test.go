package roster

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/inspect"
)

func TestManyReadersShareAQueryAndHardlyWaitForOneThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queries atomic.Int64
		r := New(func(ctx context.Context) ([]inspect.Host, error) {
			n := queries.Add(1)
			if n > 1 {
				<-ctx.Done()
			}
			return []inspect.Host{{}, {Self: true, Revision: n}}, ctx.Err()
		})
		expect := func(wantQueries int64, wantWait time.Duration) {
			t.Helper()
			began := time.Now()
			var readers sync.WaitGroup
			for range 20 {
				readers.Go(func() {
					if self := r.Self(); self.Revision != 1 {
						t.Errorf("got %+v, want the first answer", self)
					}
				})
			}
			readers.Wait()
			if waited := time.Since(began); queries.Load() != wantQueries || waited != wantWait {
				t.Errorf("%d queries and a wait of %s, want %d and %s", queries.Load(), waited, wantQueries, wantWait)
			}
		}
		expect(1, 0)
		time.Sleep(freshFor + time.Second)
		expect(2, maxWait)
		expect(2, 0)
		time.Sleep(queryTimeout)
	})
}
