package transport

import (
	"math"
	"net/netip"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

const (
	burstSeconds = 2       // a caller may spend this much of its rate at once
	ratedCallers = 100_000 // the longest idle are forgotten, and so start afresh
)

// rates limits each caller's requests. A nil *rates limits nobody.
type rates struct {
	perSecond float64
	callers   *lru.Cache[string, *rate.Limiter]
}

func newRates(perSecond float64) *rates {
	if perSecond <= 0 {
		return nil
	}
	callers, _ := lru.New[string, *rate.Limiter](ratedCallers) // fails only for a size below one
	return &rates{perSecond: perSecond, callers: callers}
}

func (r *rates) take(caller string) error {
	if r == nil {
		return nil
	}
	limiter, ok := r.callers.Get(caller)
	if !ok {
		limiter = rate.NewLimiter(rate.Limit(r.perSecond), int(math.Ceil(min(r.perSecond*burstSeconds, math.MaxInt32))))
		if first, raced, _ := r.callers.PeekOrAdd(caller, limiter); raced {
			limiter = first
		}
	}
	if !limiter.Allow() {
		return refuse(errTooFast, "more than %g requests a second from one caller: slow down", r.perSecond)
	}
	return nil
}

// network returns what one anonymous caller holds: an IPv4 address, or a whole
// IPv6 subnet.
func network(ip string) string {
	addr, err := netip.ParseAddr(ip)
	if err != nil || addr.Unmap().Is4() {
		return ip
	}
	return netip.PrefixFrom(addr, 64).Masked().String()
}
