package phrase

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/currency"
)

// A name is what a word or symbol says about a currency.
type name struct {
	code string // empty if it could be any of the family
	// family lists the currencies that share the word, so that a neighbour can
	// narrow it down: "$100 CAD", "Swedish kronor".
	family []string
	// weak marks an ordinary word too ("try", "won"), which counts only where a
	// currency is expected.
	weak bool
}

// Each line is a code and its names, in the singular.
const ownNames = `
EUR: €, euro
USD: us$, u$s, us, u.s., usa, american, united states, buck, greenback
GBP: sterling, quid, british, uk, great british
JPY: yen, japanese, japan, 円
CAD: c$, ca$, can$, canadian, canada, loonie, cdn
AUD: a$, au$, australian, australia, aussie
NZD: nz$, nz, new zealand, kiwi
HKD: hk$, hk, hong kong
SGD: s$, singapore, singaporean
CHF: swiss, switzerland, sfr
CNY: yuan, renminbi, rmb, chinese, china, cn¥, 元
INR: ₹, indian, india
KRW: ₩, won, korean, south korean, korea, south korea
MXN: mx$, mexican, mexico
BRL: r$, real, reais, brazilian, brazil
ZAR: rand, south african, south africa
SEK: swedish, sweden
NOK: norwegian, norway
DKK: danish, denmark
ISK: icelandic, iceland
CZK: koruna, korun, koruny, kc, czech
PLN: zloty, zlotie, zl, polish, poland
HUF: forint, hungarian, hungary
RON: leu, lei, romanian, romania
BGN: lev, leva, bulgarian
HRK: kuna, croatian
TRY: ₺, turkish, turkey
RUB: ₽, ruble, rouble, russian
ILS: ₪, shekel, new shekel, nis, israeli, israel
THB: ฿, baht, thai, thailand
IDR: rupiah, rp, indonesian, indonesia
MYR: ringgit, rm, malaysian, malaysia
PHP: ₱, philippine, filipino, philippines
VND: ₫, dong, vietnamese
UAH: ₴, hryvnia, ukrainian
NGN: ₦, naira, nigerian
TWD: nt$, taiwan, taiwanese, new taiwan
AED: uae, emirati
SAR: saudi
EGP: egyptian
ARS: argentine, argentinian
CLP: chilean
COP: colombian
PKR: pakistani
KES: kenyan
MAD: moroccan`

// Each line is a family and the names that it shares. A star marks the member
// that such a name means when it stands alone.
const sharedNames = `
*USD CAD AUD NZD HKD SGD TWD: dollar
*USD CAD AUD NZD HKD SGD TWD MXN ARS CLP COP BRL: $
*GBP EGP: pound, £
*JPY CNY: ¥
*CHF XOF XAF: franc
*INR PKR LKR NPR: rupee, rs, rs.
*TRY: lira
MXN PHP ARS CLP COP: peso
SEK NOK DKK ISK CZK: krona, krone, kronor, kroner, kronur, crown, kr, kr.
AED MAD: dirham
SAR QAR: riyal
KES TZS UGX: shilling`

// weakNames are names and codes that are also English words or given names.
var weakNames = strings.Fields(`us won real rand polish turkey lev try top cup pen mad bob gel sos mop ron rub
	cop sit bad ban arm bam dop lak mga`)

var names = sync.OnceValue(func() map[string]name {
	table := map[string]name{}
	for line := range strings.Lines(strings.TrimSpace(ownNames + sharedNames)) {
		codes, words, _ := strings.Cut(strings.TrimSpace(line), ": ")
		n := name{code: codes}
		if len(codes) > 3 {
			n = name{family: strings.Fields(strings.TrimPrefix(codes, "*"))}
			if codes[0] == '*' {
				n.code = n.family[0]
			}
		}
		for w := range strings.SplitSeq(words, ", ") {
			table[w] = n
		}
	}
	return table
})

func nameRules() []rule {
	// Names that are more than one plain word, longest first.
	var compound []string
	for _, w := range slices.SortedFunc(maps.Keys(names()), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if strings.Trim(w, "abcdefghijklmnopqrstuvwxyz") == "" && !strings.Contains(w, " ") {
			continue
		}
		pattern := regexp.QuoteMeta(w)
		if last := w[len(w)-1]; last >= 'a' && last <= 'z' {
			pattern += `s?\b`
		}
		compound = append(compound, pattern)
	}
	return []rule{
		newRule(strings.Join(compound, "|"), readName),
		newRule(`[a-z]{3}`, readPairHalf),
		newRule(`\pL+(?:'\pL+)?`, readName),
		newRule(`\pL+(?:'\pL+)?|(?s:.)`, func(*lexer, []string) (token, bool) { return token{}, true }),
	}
}

func readName(_ *lexer, g []string) (token, bool) {
	w := strings.TrimSuffix(g[0], "'s")
	n, ok := names()[w]
	if !ok && !familiar()[w] {
		if n, ok = names()[strings.TrimSuffix(w, "s")]; !ok && isCode(w) {
			n, ok = name{code: strings.ToUpper(w)}, true
		}
	}
	n.weak = slices.Contains(weakNames, w)
	return token{kind: money, name: n}, ok
}

// readPairHalf splits a pair that traders write as one word, "EURUSD".
func readPairHalf(l *lexer, g []string) (token, bool) {
	second := l.rest[:len(l.rest)-len(strings.TrimLeftFunc(l.rest, unicode.IsLetter))]
	return token{kind: money, name: name{code: strings.ToUpper(g[0])}}, isCode(g[0]) && isCode(second)
}

func isCode(w string) bool {
	_, err := currency.ParseISO(w)
	return err == nil
}

// narrow joins two neighbouring names of one currency.
func narrow(a, b name) (name, bool) {
	switch {
	case a.family != nil && b.family == nil && slices.Contains(a.family, b.code):
		return name{code: b.code}, true
	case b.family != nil && a.family == nil && slices.Contains(b.family, a.code):
		return name{code: a.code}, true
	case a.code != "" && a.code == b.code:
		return name{code: a.code, family: b.family}, true
	}
	return name{}, false
}
