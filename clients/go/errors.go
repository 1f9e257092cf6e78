package vstate

import "fmt"

// RefusedError means that a witness or a condition didn't hold, and that nothing has changed.
type RefusedError struct {
	Key, Status string
	Current     *Picked // the key's version and the picks from its payload; nil if there is no key
	Step        int     // the refused step's place in its transaction, from 0
}

func (e *RefusedError) Error() string { return fmt.Sprintf("can't use %q: it is %s", e.Key, e.Status) }

// ReceiptError means that a different command has used the receipt that was given to Once. This
// one didn't apply.
type ReceiptError struct{ Receipt string }

func (e *ReceiptError) Error() string {
	return fmt.Sprintf("the receipt %q belongs to a different command", e.Receipt)
}

// GapError means that records which the follower hasn't seen may be gone from the feed.
type GapError struct{ Feed, After string }

func (e *GapError) Error() string {
	return fmt.Sprintf("the feed %q has a gap after %s: take a new snapshot", e.Feed, e.After)
}

// UnknownOutcomeError means that a write reached the server too late to be judged. That copy didn't
// apply, but an earlier one may have.
type UnknownOutcomeError struct{ Key string }

func (e *UnknownOutcomeError) Error() string {
	return fmt.Sprintf("the write to %q came too late to be judged: the outcome is unknown", e.Key)
}

// UnconfirmedError means that a write applied, but that a failover may lose it. The call gives its
// result too.
type UnconfirmedError struct {
	Key   string
	cause error
}

func (e *UnconfirmedError) Error() string {
	text := fmt.Sprintf("the write to %q applied, but may be lost: too few replicas confirmed it", e.Key)
	if e.cause != nil {
		text += ": " + e.cause.Error()
	}
	return text
}

// Unwrap gives what ended the wait for the replicas, or nil if its time ran out.
func (e *UnconfirmedError) Unwrap() error { return e.cause }
