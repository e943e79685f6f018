package phrase

import (
	"slices"
	"strings"
	"sync"
)

// Words that decide what is being asked.
var (
	trendWords = strings.Fields(`trend trends trended trending history historical historic chart graph plot move moved moves
		movement moving perform performed performance evolve evolved evolution develop developed development fluctuate
		fluctuated fluctuation changed changes high highs low lows highest lowest average peak volatility gained lost risen
		fallen rise fall strengthened weakened stronger weaker fared doing`)
	listWords    = strings.Fields("currencies codes list supported available")
	reverseWords = strings.Fields("reverse reversed opposite inverse invert swap flip versa back round around")
	followWords  = strings.Fields("and also about now same instead then too")
	targetWords  = strings.Fields("to in into against vs versus v as = many much")
	// amountLeaders may introduce an amount that has no currency beside it.
	amountLeaders = strings.Fields(`convert exchange change is are was what's whats it it's about and for now mean meant
		try no yes have got amount , : (`)
	yesWords   = strings.Fields("yes y yep yeah yup sure correct right ok okay ahead exactly")
	noWords    = strings.Fields("no n nope wrong")
	stopWords  = strings.Fields("cancel stop nevermind never forget nothing quit bye goodbye")
	greetWords = strings.Fields("hi hello hey help thanks thank thx cheers morning afternoon evening")
)

// Words that change nothing. Those that might (not, plus, half, cents, each,
// fee) are left out on purpose, so that they lead to a question.
const fillerWords = `a actually again all am amount an any approx approximately are at be been being buy buys by calculate can
	change check come comes compare compared conversion convert converted converting converts cost costs could currency current
	daily date day did do does done equal equals equate equivalent exchange exchanged exchanging express find for forex from fx
	get gets give gives go going good got great had has have how how's i i'd i'll i'm i've if is it it's its just kindly know
	let let's like look looking make makes may me mean meant mind money my need nice of on one's or other out per period please pls plz
	price quick quickly quote rate rates receive roughly s say see sell should show so some sorry spot support tell terms than that
	that's the there these this those time translate turn use using value vice want wanted was way we well were what what's
	whats when which will with wondering worth would you your
	. , ? ! : ; ' " “ ” ( ) / - & * ` + "`"

var familiar = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for _, w := range slices.Concat(strings.Fields(fillerWords), periodWords, trendWords, listWords, reverseWords,
		followWords, targetWords, yesWords, stopWords, greetWords) {
		set[w] = true
	}
	return set
})
