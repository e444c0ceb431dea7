package web_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jinn/jinn/tools"
	"github.com/jinn/jinn/tools/web"
)

// fakeNet records dials and connects to nothing, or else to the test's own server.
type fakeNet struct {
	mu      sync.Mutex
	answers []string // one for each lookup; the last repeats
	server  string
	dialed  []string
}

func (n *fakeNet) LookupNetIP(context.Context, string, string) (addrs []netip.Addr, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for a := range strings.FieldsSeq(n.answers[0]) {
		addrs = append(addrs, netip.MustParseAddr(a))
	}
	if len(n.answers) > 1 {
		n.answers = n.answers[1:]
	}
	return addrs, nil
}

func (n *fakeNet) dial(ctx context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialed = append(n.dialed, address)
	if n.server == "" {
		return nil, errors.New("no network")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(n.server, "http://"))
}

func (n *fakeNet) expect(t *testing.T, url string, allow []netip.Prefix, code tools.Code, dialed ...string) {
	t.Helper()
	res := call(t, web.Fetch(web.FetchConfig{Resolver: n, Dial: n.dial, Allow: allow}), web.FetchArgs{URL: url})
	wantCode(t, url, res, code)
	if !slices.Equal(n.dialed, dialed) || strings.Contains(res.Error, "hunter2") {
		t.Errorf("%.80s at %v: dialed %v, want %v; error %q", url, n.answers, n.dialed, dialed, res.Error)
	}
}

func resolving(answers ...string) *fakeNet { return &fakeNet{answers: answers} }

func TestFetchRefusesNonPublicAddresses(t *testing.T) {
	for addr := range strings.FieldsSeq(`0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.127.255.255 127.0.0.1 127.9.9.9
		169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1
		255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:127.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1
		2001::1 2001:db8::1 2002:a00:1::1 fc00::1 fd12::1 fe80::1 fe80::1%eth0 fec0::1 ff02::1`) {
		resolving(addr).expect(t, "http://site.test/", nil, tools.ErrBlocked)
		literal := net.JoinHostPort(strings.ReplaceAll(addr, "%", "%25"), "80")
		resolving("11.0.0.1").expect(t, "http://"+literal, nil, tools.ErrBlocked)
	}
}

func TestFetchDialsWhatItChecked(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://proxy.test:3128")
	const u, failed = "http://site.test/", tools.ErrUnavailable
	resolving("11.0.0.1", "10.0.0.1").expect(t, u, nil, failed, "11.0.0.1:80")
	resolving("10.0.0.1 ::ffff:172.32.0.1 ::1 2a00::1").expect(t, u, nil, failed, "172.32.0.1:80", "[2a00::1]:80")
	resolving("10.2.0.1 ::ffff:10.1.0.1").expect(t, u, []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16")}, failed, "10.1.0.1:80")
	resolving("").expect(t, u, nil, failed)
}

func TestFetchChecksEveryRedirect(t *testing.T) {
	for _, target := range []string{"/again", "http://inner.test/", "http://10.0.0.1/", "ftp://11.0.0.1/", "http://me:hunter2@11.0.0.1/"} {
		n := resolving("11.0.0.1", "10.0.0.1")
		n.server = serve(t, http.RedirectHandler(target, http.StatusFound).ServeHTTP)
		n.expect(t, "http://site.test/", nil, tools.ErrBlocked, "11.0.0.1:80")
	}
}

func TestFetchRefusesBadURLs(t *testing.T) {
	for _, u := range []string{
		"", "site.test", "file:///notes.txt", "ftp://site.test", "http://", "http://:80", "http://me:hunter2@site.test",
		"http://me:hunter2@site.test/%zz", "http://site.test/\r\nX: y", "http://site.test/" + strings.Repeat("a", 9000),
	} {
		resolving("11.0.0.1").expect(t, u, nil, tools.ErrInvalidArgs)
	}
}
