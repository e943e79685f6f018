package graph

import (
	"errors"
	"slices"
	"strings"
)

// pastError is an effect's error as it is stored: its text, and then that of
// each error that it wrapped.
type pastError struct{ texts []string }

func (e *pastError) Error() string { return e.texts[0] }

// Is lets a node that tells errors apart take the branch that it took before.
func (e *pastError) Is(target error) bool {
	return !IsPause(target) && slices.Contains(e.texts, target.Error())
}

func textsOf(err error) []string {
	if past, ok := errors.AsType[*pastError](err); ok {
		return append([]string{err.Error()}, past.texts...)
	}
	texts := []string{err.Error()}
	if inner := errors.Unwrap(err); inner != nil {
		return append(texts, textsOf(inner)...)
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, inner := range joined.Unwrap() {
			texts = append(texts, textsOf(inner)...)
		}
	}
	return texts
}

// A stumble is an effect that has given this attempt an error.
type stumble struct {
	slot, text string
	passed     bool // a later effect has a result, so the node went on
}

// met notes how an effect ended for this attempt. The caller holds the run's lock.
func (v *view) met(slot string, e effect) {
	extra := v.more()
	switch e.Status {
	case failed:
		extra.stumbles = append(extra.stumbles, stumble{slot: slot, text: e.Errors[0]})
	case done:
		for i := len(extra.stumbles) - 1; i >= 0 && !extra.stumbles[i].passed; i-- {
			extra.stumbles[i].passed = true
		}
	default:
	}
}

// forgetErrors lets the effects that an attempt has failed of run again.
func (v *view) forgetErrors(failure error) {
	if v.extra == nil || IsPause(failure) {
		return
	}
	text := failure.Error()
	v.scope.mu.Lock()
	defer v.scope.mu.Unlock()
	for _, s := range v.extra.stumbles {
		if !s.passed || strings.Contains(text, s.text) {
			v.note(s.slot, effect{Status: idle})
		}
	}
}
