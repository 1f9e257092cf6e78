package vstate

import (
	"cmp"
	"fmt"
	"slices"
)

// A draft holds the net changes that the mirror doesn't show yet.
type draft struct {
	keys  []string // in the order of their first changes
	byKey map[string]drafted
}

type drafted struct {
	raw
	cause string
	lapse string // the cause of an expiry or an eviction, which a later create mustn't hide
}

func (d *draft) set(key string, entry raw, cause string) {
	if d.byKey == nil {
		d.byKey = map[string]drafted{}
	}
	earlier, known := d.byKey[key]
	if !known {
		d.keys = append(d.keys, key)
	}
	if earlier.lapse == "" && cause != "removed" {
		earlier.lapse = cause
	}
	d.byKey[key] = drafted{entry, cause, earlier.lapse}
}

// stage adds a transaction's records to the draft.
func (m *Mirror[T]) stage(d *draft, records []record) error {
	for _, r := range records {
		before := m.held[r.key].raw
		if earlier, known := d.byKey[r.key]; known {
			before = earlier.raw
		}
		// A store that logs to the same stream has told of this change already.
		if r.spliced && r.version == before.version {
			continue
		}
		after, fits := r.applyTo(before)
		if !fits {
			return errMisfit
		}
		if after != before {
			d.set(r.key, after, r.cause)
		}
	}
	return nil
}

func (m *Mirror[T]) differences(listing map[string]raw) (d draft) {
	for key := range m.held {
		if !listing[key].exists() {
			d.set(key, raw{}, "")
		}
	}
	for key, entry := range listing {
		if m.held[key].raw != entry {
			d.set(key, entry, "")
		}
	}
	slices.Sort(d.keys)
	return d
}

// publish shows the whole draft at once, and tells the listener if anything is different.
func (m *Mirror[T]) publish(d draft, caughtUp bool) {
	changes := m.decode(d)
	differs := len(changes) > 0 || caughtUp != m.caughtUp
	m.lock.Lock()
	for _, change := range changes {
		m.pace.hold(change.Key, len(d.byKey[change.Key].payload))
		delete(m.errors, change.Key)
		if change.Op == "delete" {
			delete(m.held, change.Key)
			continue
		}
		m.held[change.Key] = mirrored[T]{d.byKey[change.Key].raw, change.Entry}
		if change.Err != nil {
			m.errors[change.Key] = change.Err
		}
	}
	m.caughtUp = caughtUp
	m.lock.Unlock()
	if differs && m.listener != nil {
		m.tell(changes)
	}
}

func (m *Mirror[T]) decode(d draft) []MirrorChange[T] {
	changes := make([]MirrorChange[T], 0, len(d.keys))
	for _, key := range d.keys {
		before, after := m.held[key], d.byKey[key]
		if before.exists() && (!after.exists() || after.lapse != "") {
			changes = append(changes, MirrorChange[T]{key, "delete", before.entry, cmp.Or(after.lapse, after.cause), m.errors[key]})
			before = mirrored[T]{}
		}
		if after.raw == before.raw {
			continue
		}
		change := MirrorChange[T]{Key: key, Op: "create"}
		if before.exists() {
			change.Op = "update"
		}
		change.Entry, change.Err = m.store.decode(key, outcome{"OK", after.version, after.payload})
		changes = append(changes, change)
	}
	return changes
}

func (m *Mirror[T]) tell(changes []MirrorChange[T]) {
	for i := range changes {
		changes[i].Entry = copyOf(changes[i].Entry)
	}
	if m.life.Err() != nil {
		return
	}
	if err := m.listener(changes, m); err != nil {
		m.end(fmt.Errorf("the listener has ended the mirror of %q: %w", m.prefix, err))
	}
}
