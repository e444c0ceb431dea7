package attribution_test

import (
	"errors"
	"testing"

	"github.com/jinn/jinn"
	"github.com/jinn/jinn/provider"
	"github.com/jinn/jinn/provider/providertest"
	"github.com/jinn/jinn/session"
	"github.com/jinn/jinn/session/attribution"
)

func TestVerdicts(t *testing.T) {
	right, wrong, empty := providertest.Say("4"), providertest.Say("5"), providertest.Say("")
	down := providertest.Fail(provider.Auth, "bad key")
	for _, c := range []struct {
		replies []providertest.Step
		want    string
	}{
		{[]providertest.Step{right, right}, "both_pass"},
		{[]providertest.Step{right, wrong}, "orchestration_loss_or_helploss"},
		{[]providertest.Step{right, empty, empty}, "orchestration_loss_or_helploss"},
		{[]providertest.Step{wrong, right}, "orchestration_loss_or_helphelp"},
		{[]providertest.Step{wrong, wrong}, "provider_limit"},
		{[]providertest.Step{down}, ""},
		{[]providertest.Step{right, down}, ""},
	} {
		model := providertest.New(c.replies...)
		rt, err := jinn.New(jinn.WithWorkspace(t.TempDir()), jinn.WithStateDir(t.TempDir()), jinn.WithProvider(model))
		if err != nil {
			t.Fatal(err)
		}
		findings, err := attribution.Compare(t.Context(), model, rt.NewSession, attribution.Case{
			Name: "sum", Request: session.Request{Text: "2+2?", ReadOnly: true},
			Contract: func(answer string) error { return map[bool]error{false: errors.New("not 4")}[answer == "4"] },
		})
		got := ""
		for _, f := range findings {
			got += string(f.Verdict) + f.Effect
		}
		if err := errors.Join(err, rt.Close()); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("got %+v, %v; want %q", findings, err, c.want)
		}
	}
}
