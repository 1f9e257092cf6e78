package vstate

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// How long a reading of the server's clock is trusted, and how far this machine's two clocks may
// disagree about its age. They do after a suspend.
const readingLife, clockSlack = time.Hour, 3 * time.Second

// A session is one receipt's key, which guards one call after another. Each call has a higher
// number, and a deadline on the server's clock after which no copy of it applies.
type session struct {
	place
	key       string
	reused    bool
	number    int64
	serverNow int64     // Unix ms, from the last reply
	heard     time.Time // when that came
}

// A place is where a session can serve. Lives aren't mixed, since a short receipt in place of a
// long one would be gone before the earlier call's deadline.
type place struct {
	shard string
	slot  uint16
	life  time.Duration
}

// next gives the step for the session's next call. Its deadline is 0 if the time is unknown.
func (s *session) next() part {
	deadline := int64(0)
	if s.knowsTime() {
		deadline = s.serverNow + (time.Since(s.heard) + s.life*2/3).Milliseconds()
	}
	s.number++
	return part{s.key, []any{"ONCE", s.life.Milliseconds(), "CALL", s.number, deadline}}
}

func (s *session) knowsTime() bool {
	now := time.Now()
	age, byWallClock := now.Sub(s.heard), now.Round(0).Sub(s.heard)
	return age < readingLife && (age-byWallClock).Abs() < clockSlack
}

// hear takes a transaction's outcomes as soon as they have come, and gives them back.
func (s *session) hear(outcomes []outcome, err error) ([]outcome, error) {
	if err != nil {
		return nil, err
	}
	own := outcomes[len(outcomes)-1]
	if !own.ok() && own.status != "STALE" {
		return nil, fmt.Errorf("the store's own receipt %q holds something else", s.key)
	}
	s.serverNow, s.heard = own.number(), time.Now()
	return outcomes, nil
}

// sessions holds those that no call is using, with the most recent last.
type sessions struct {
	lock   sync.Mutex
	idle   map[place][]*session
	bySlot bool
	swept  time.Time
}

// take gives a session for a call whose first key is this one.
func (p *sessions) take(key string, at place, fresh bool) *session {
	p.lock.Lock()
	defer p.lock.Unlock()
	if p.bySlot {
		at.slot = slotOf(key)
	}
	idle := p.idle[at]
	if fresh || len(idle) == 0 {
		return &session{place: at, key: beside(key, rand.Text())}
	}
	p.idle[at] = idle[:len(idle)-1]
	return idle[len(idle)-1]
}

func (p *sessions) giveBack(s *session) {
	p.lock.Lock()
	defer p.lock.Unlock()
	if s.heard.Sub(p.swept) > readingLife {
		p.swept = s.heard
		for at, idle := range p.idle {
			p.idle[at] = slices.DeleteFunc(idle, func(s *session) bool { return !s.knowsTime() })
		}
		maps.DeleteFunc(p.idle, func(_ place, idle []*session) bool { return len(idle) == 0 })
	}
	if s.reused = true; p.bySlot {
		s.slot = slotOf(s.key)
	}
	p.idle[s.place] = append(p.idle[s.place], s)
}

// forgetTime is for when the server's clock may have jumped, which would fail each session in turn.
func (p *sessions) forgetTime(at place) {
	p.lock.Lock()
	defer p.lock.Unlock()
	for _, s := range p.idle[at] {
		s.heard = time.Time{}
	}
}

// keepSlotsApart is for a server that checks slots although its client is no cluster client.
func (p *sessions) keepSlotsApart() {
	p.lock.Lock()
	defer p.lock.Unlock()
	if !p.bySlot {
		p.bySlot = true
		clear(p.idle)
	}
}

// guarded sends a transaction so that it applies at most once, however often go-redis resends it.
func (s *Store[T]) guarded(ctx context.Context, op *attempts, parts []part) ([]outcome, error) {
	shard, err := shardOf(s.client, parts[0].key)
	if err != nil {
		return nil, err
	}
	for fresh := false; ; fresh = true {
		session := s.sessions.take(parts[0].key, place{shard: shard, life: s.ResendTTL}, fresh)
		outcomes, err := s.inSession(ctx, op, session, parts)
		switch {
		case outcomes != nil || hasCode(err, "ERR ", "BADJSON ", "WRONGTYPE "):
			s.sessions.giveBack(session)
		case hasCode(err, "TOOLATE "):
			s.sessions.forgetTime(session.place)
			return nil, &UnknownOutcomeError{op.key}
		case session.reused && hasCode(err, "CROSSSLOT "):
			s.sessions.keepSlotsApart()
			continue
		case session.reused && hasCode(err, "NOPERM "):
			// An ACL's selectors may not allow the two keys together.
			continue
		}
		return outcomes, err
	}
}

func (s *Store[T]) inSession(ctx context.Context, op *attempts, session *session, parts []part) ([]outcome, error) {
	if !session.knowsTime() {
		// Asking with the whole transaction would send its payloads twice.
		if _, err := session.hear(send(ctx, s.client, op, session.next())); err != nil {
			return nil, err
		}
	}
	for first := true; ; first = false {
		var outcomes []outcome
		var err error
		if all := append(slices.Clip(parts), session.next()); s.Confirm == (Confirm{}) {
			outcomes, err = session.hear(send(ctx, s.client, op, all...))
		} else {
			outcomes, err = s.sendConfirmed(ctx, op, session, all)
		}
		if outcomes == nil {
			return nil, err
		} else if outcomes[len(parts)].ok() {
			return outcomes[:len(parts)], err
		}
		// A delayed copy has spent the number. That is no conflict, so the first retry is free.
		if !first {
			if _, err := op.backOff(ctx); err != nil {
				return nil, err
			}
		}
	}
}
