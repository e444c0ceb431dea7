package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/jinn/jinn/examples/internal/demo"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
)

func TestFindsFixesAndProves(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, nil); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{"model is scripted", "--- FAIL", "-\tl.len++", "+\tl.len--", "passes: true", "ok: true, verified: true"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
}

func TestAClaimAloneDoesNotPass(t *testing.T) {
	liar := providertest.Loop(providertest.Say("Fixed."))
	if err := run(t.Context(), io.Discard, demo.Chain{liar}); !errors.Is(err, session.ErrMissingEvidence) {
		t.Fatalf("got %v, want missing evidence", err)
	}
}
