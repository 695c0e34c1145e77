package pending_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/plughost/plughost/server/internal/pending"
)

type question = pending.Question[string, bool]

// ask returns an open question, and the channel that gets its error, or nil for an approval.
func ask(t *testing.T, questions *pending.Questions[string, bool]) (*question, <-chan error) {
	asked, ended := make(chan *question), make(chan error, 1)
	go func() {
		approved, err := questions.Ask(t.Context(), "call", asked)
		if err == nil && !approved {
			err = errors.New("refused")
		}
		ended <- err
	}()
	return <-asked, ended
}

func TestAnIDIsGoodForOneAnswer(t *testing.T) {
	questions := pending.New[string, bool](time.Minute, pending.NewDesk(nil, nil, nil, nil))
	q, ended := ask(t, questions)
	if !questions.Keep(q.Open, q) || questions.Take(q.ID) != q || questions.Take(q.ID) != nil {
		t.Fatal("want the kept question from the first Take alone")
	}
	q.Answer(true, nil)
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestQuestionsAreBoundedAndFreeTheirRoomWhenTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		questions, began := pending.New[string, bool](time.Minute, pending.NewDesk(nil, nil, nil, nil)), time.Now()
		for range pending.Max {
			if q, _ := ask(t, questions); !questions.Keep(q.Open, q) {
				t.Fatal("a question within the limit was not kept")
			}
		}
		extra, ended := ask(t, questions)
		if questions.Keep(extra.Open, extra) {
			t.Error("a question over the limit was kept")
		}
		if err := <-ended; err != pending.ErrNoAnswer || time.Since(began) != time.Minute {
			t.Errorf("got %v after %s, want no answer after a minute", err, time.Since(began))
		}
		synctest.Wait()
		if questions.Keep(extra.Open, extra); questions.Find(extra.ID) != nil {
			t.Error("a question that had expired was kept")
		}
		if q, _ := ask(t, questions); !questions.Keep(q.Open, q) {
			t.Error("the expired questions still take room")
		}
	})
}
