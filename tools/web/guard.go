package web

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/jinn/jinn/tools"
)

// A Resolver finds a host's addresses, as a [net.Resolver] does. It is called concurrently.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

const maxURL = 8 << 10

// checkURL vets the first URL and that of each redirect.
func checkURL(u *url.URL, code tools.Code, what string) error {
	switch {
	case u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return fail(code, "use a full URL that starts with https:// or http://", "%s is not an http or https address", what)
	case u.User != nil:
		return fail(code, "use a URL with no user name or password", "%s holds credentials", what)
	case len(u.String()) > maxURL:
		return fail(code, "use a shorter URL", "%s is over %d bytes", what, maxURL)
	}
	return nil
}

// special are the ranges of IPv4, and of IPv6's global block, that do not lead to a public host.
var special = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),        // this network
	netip.MustParsePrefix("10.0.0.0/8"),       // private
	netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT
	netip.MustParsePrefix("127.0.0.0/8"),      // loopback
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's host agent
	netip.MustParsePrefix("169.254.0.0/16"),   // link-local
	netip.MustParsePrefix("172.16.0.0/12"),    // private
	netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
	netip.MustParsePrefix("192.0.2.0/24"),     // documentation
	netip.MustParsePrefix("192.88.99.0/24"),   // 6to4 relays
	netip.MustParsePrefix("192.168.0.0/16"),   // private
	netip.MustParsePrefix("198.18.0.0/15"),    // benchmarking
	netip.MustParsePrefix("198.51.100.0/24"),  // documentation
	netip.MustParsePrefix("203.0.113.0/24"),   // documentation
	netip.MustParsePrefix("224.0.0.0/3"),      // multicast, reserved, broadcast
	netip.MustParsePrefix("2001::/23"),        // protocol assignments, Teredo
	netip.MustParsePrefix("2001:db8::/32"),    // documentation
	netip.MustParsePrefix("2002::/16"),        // 6to4
	netip.MustParsePrefix("3fff::/20"),        // documentation
}

// global6 leaves out loopback, unique local, link-local, multicast and NAT64.
var global6 = netip.MustParsePrefix("2000::/3")

// permits takes an unmapped address. One with a zone is in no prefix, and so is refused.
func (f *fetcher) permits(addr netip.Addr) bool {
	has := func(p netip.Prefix) bool { return p.Contains(addr) }
	public := (addr.Is4() || has(global6)) && !slices.ContainsFunc(special, has)
	return public || slices.ContainsFunc(f.Allow, has)
}

// connect dials the very addresses that it checked, so a name cannot change its answer in between.
func (f *fetcher) connect(ctx context.Context, network, address string) (net.Conn, error) {
	// The transport detaches a dial from its request's deadline.
	ctx, cancel := context.WithTimeout(ctx, f.Timeout)
	defer cancel()
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := f.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	addrs = slices.DeleteFunc(slices.Clone(addrs), func(a netip.Addr) bool { return !f.permits(a.Unmap()) })
	err = fail(tools.ErrBlocked, "use a public address; only the host can allow others", "%s is not a public address", host)
	deadline, _ := ctx.Deadline()
	for i, addr := range addrs {
		// An address that never answers must leave time for the rest.
		attempt, stop := context.WithTimeout(ctx, time.Until(deadline)/time.Duration(min(len(addrs)-i, 8)))
		var conn net.Conn
		conn, err = f.Dial(attempt, network, net.JoinHostPort(addr.Unmap().String(), port))
		stop()
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func (f *fetcher) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	addrs, err := f.Resolver.LookupNetIP(ctx, "ip", host)
	if err == nil && len(addrs) == 0 {
		err = fmt.Errorf("%s has no address", host)
	}
	return addrs, err
}
