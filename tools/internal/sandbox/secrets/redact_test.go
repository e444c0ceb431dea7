package secrets

import (
	"strings"
	"testing"
	"testing/iotest"
)

const sample = "\uFEFF# settings\r\n" + `NODE_ENV=production
PORT=3000
DEBUG=true
BUCKET=acme-assets-eu-west-1
API_URL=https://api.example.com/v1/orders
AUTH_URL=https://login.example.com/oauth
TOKEN_FILE=/run/secrets/token
KEY_ALIAS=$OTHER
export API_KEY="made-up one"
DB_PASSWORD = 'postgres' # the default
DATABASE_URL=postgres://app:made-up/2@db/app
CACHE_URL=redis://app:made-up-3@cache
# OLD_SECRET=made-up-4
STRIPE=mu_9fK2xQ7bLm4Zt8Rw1YvC
HOOK=https://example.com/h?token=made-up-5&x=1
machine example.com login me password made-up-6
db:5432:app:me:made-up-7
PRIVATE="-----BEGIN KEY-----\nbWFkZS11cC1rZXktMDEyMzQ1Njc4\n-----END KEY-----"
c2Vjb25kLW1hZGUtdXAta2V5LTAxMjM=
`

func TestOnlySecretsAreTakenOut(t *testing.T) {
	r := NewRedactor(Values(sample, false))
	got := r.Redact(sample + "DB_PASSWORD=postgres\n")
	for _, secret := range []string{"made-up", "mu_9f", "bWFk", "c2Vj", "'postgres", "=postgres\n"} {
		if strings.Contains(got, secret) {
			t.Errorf("%q is left in:\n%s", secret, got)
		}
	}
	const ordinary = "production 3000 true postgres acme-assets-eu-west-1 https://api.example.com/v1/orders https://login.example.com/oauth /run/secrets/token $OTHER"
	if got := r.Redact(ordinary); got != ordinary {
		t.Errorf("got %q", got)
	}
}

func TestGitSettingsGiveOnlyLogins(t *testing.T) {
	r := NewRedactor(Values(`[url "https://mu9fK2xQ7bLm4Zt8Rw1YvC@example.com/"]
	url = git@example.com:a/b.git
	url = https://me@example.com/a
	merge = refs/heads/Fix2B3c4D5e6F7
	extraheader = AUTHORIZATION: basic bWFkZS11cC1rZXktMDEyMzQ1Njc4
	signingkey = 0123456789ABCDEF`, true))
	const kept = " git@example.com https://me@example.com refs/heads/Fix2B3c4D5e6F7 0123456789ABCDEF"
	if got := r.Redact("mu9fK2xQ7bLm4Zt8Rw1YvC bWFkZS11cC1rZXktMDEyMzQ1Njc4" + kept); got != Mark+" "+Mark+kept {
		t.Errorf("got %q", got)
	}
}

// Output that comes a byte at a time must lose the same secrets as when it comes whole.
func FuzzCopy(f *testing.F) {
	f.Add(sample, sample)
	f.Add("A_KEY=made-up-1\nB_KEY=made-up-12\nC_KEY=1-and-more", "made-up-12 made-up-1-and-more made-")
	f.Fuzz(func(t *testing.T, file, output string) {
		r := NewRedactor(Values(file, false))
		var got strings.Builder
		Copy(&got, iotest.OneByteReader(strings.NewReader(output)), func() *Redactor { return r })
		if want := r.Redact(output); got.String() != want {
			t.Errorf("got %q, want %q", got.String(), want)
		}
	})
}
