package vstate

import (
	"errors"
	"strings"
	"testing"
)

// These stores have no client, so a command that was sent would panic.

func TestAStepThatCannotBeEncodedFailsItsTransactionUnsent(t *testing.T) {
	store := New[map[string]any](nil)
	txn := store.Txn()
	step := txn.Put("a", nil, 0)
	txn.Edit("b", Put("/until", map[string]any{"at": Now(0)}))
	if err := store.Commit(t.Context(), txn); err == nil || !strings.Contains(err.Error(), "whole operand") {
		t.Errorf("got %v", err)
	}
	if _, err := step.Result(); err == nil {
		t.Error("a step has a result before its commit")
	}
}

func TestAJoinedStoreEncodesItsOwnValuesAndOperands(t *testing.T) {
	first, second, own := New[struct{}](nil), New[int](nil), errors.New("own encoder")
	second.Marshal = func(any) ([]byte, error) { return nil, own }
	for _, add := range []func(*Txn[int]){
		func(txn *Txn[int]) { txn.Put("a", 1, 0) },
		func(txn *Txn[int]) { txn.Check("a", "ANY", If("/n", "EQ", 1)) },
	} {
		txn := first.Txn()
		add(second.Join(txn))
		if err := first.Commit(t.Context(), txn); !errors.Is(err, own) {
			t.Errorf("got %v", err)
		}
	}
}
