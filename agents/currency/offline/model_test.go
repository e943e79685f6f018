package offline_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cloudwego/eino/schema"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/cairn/cairn/agents/currency/offline"
)

func Example() {
	question := schema.UserMessage("What's $1,250.50 in yen?")
	reply, err := offline.Model{}.Generate(context.Background(), []*schema.Message{question})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.ToolCalls[0].Function.Name, reply.ToolCalls[0].Function.Arguments)
	// Output: get_exchange_rate {"currency_from":"USD","currency_to":"JPY","amount":1250.5}
}

// wednesday is the model on Wednesday, 16 September 2026.
var wednesday = offline.Model{Now: func() time.Time { return time.Date(2026, 9, 16, 12, 0, 0, 0, time.UTC) }}

// converse says each sentence in turn, and sums up the model's last move in the
// notation of testdata/phrases.txt.
func converse(t require.TestingT, sentences ...string) (move string) {
	var history []*schema.Message
	var asked *schema.ToolCall
	for _, sentence := range sentences {
		said := schema.UserMessage(sentence)
		if asked != nil {
			said = schema.ToolMessage(sentence, asked.ID, schema.WithToolName("ask_user"))
		}
		reply, err := wednesday.Generate(context.Background(), append(history, said))
		require.NoError(t, err)
		history, move, asked = append(history, said, reply), summary(t, reply.ToolCalls), nil
		if reply.ToolCalls[0].Function.Name == "ask_user" {
			asked = &reply.ToolCalls[0]
			continue
		}
		for _, call := range reply.ToolCalls {
			history = append(history, schema.ToolMessage("{}", call.ID, schema.WithToolName(call.Function.Name)))
		}
	}
	return move
}

func summary(t require.TestingT, calls []schema.ToolCall) string {
	var a map[string]any
	var targets []string
	for _, call := range calls {
		decoder := json.NewDecoder(strings.NewReader(call.Function.Arguments))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&a))
		targets = append(targets, fmt.Sprint(a["currency_to"]))
	}
	get := func(key string) string { return strings.TrimPrefix(fmt.Sprint(a[key]), "<nil>") }
	pair := get("currency_from") + ">" + strings.Join(targets, ",")
	return strings.TrimSpace(map[string]string{
		"get_exchange_rate": get("amount") + " " + pair + " " + get("currency_date"),
		"get_rate_trend":    "trend " + pair + " " + strings.Trim(get("days")+get("start_date")+".."+get("end_date"), "."),
		"list_currencies":   "list",
		"ask_user":          "ask " + get("question"),
		"give_up":           "stop " + get("reason"),
	}[calls[0].Function.Name])
}

func TestPhrases(t *testing.T) {
	table, err := os.ReadFile("testdata/phrases.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(table)) {
		said, want, ok := strings.Cut(strings.TrimSpace(line), " ==> ")
		if !ok {
			continue
		}
		got := converse(t, strings.Split(said, " | ")...)
		if verb, words, _ := strings.Cut(want, " "); verb == "ask" || verb == "stop" {
			if strings.HasPrefix(got, verb) && strings.Contains(got, words) {
				continue
			}
		}
		if got != want {
			t.Errorf("%s\n\tgot %s\n\twant %s", said, got, want)
		}
	}
}

// However an amount is written, the model reads that very amount or asks.
func TestAmountIsReadExactlyOrAskedAbout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := fmt.Sprint(rapid.Int64Range(0, 1e12).Draw(t, "whole"))
		cents := rapid.StringMatching(`(\d\d?)?`).Draw(t, "cents")
		want := decimal.RequireFromString(whole + "." + cents + "0")
		marks := rapid.SampledFrom([][2]string{{"", "."}, {"", ","}, {",", "."}, {".", ","}, {" ", ","}, {"\u202f", ","}, {"'", "."}}).Draw(t, "marks")
		for i := len(whole) - 3; i > 0; i -= 3 {
			whole = whole[:i] + marks[0] + whole[i:]
		}
		if cents != "" {
			whole += marks[1] + cents
		}
		frame := rapid.SampledFrom([]string{"%s USD in EUR", "$%s to euros?", "how many euros are in %s dollars", "usd%s→eur", "EUR for %s$."}).Draw(t, "frame")
		got := converse(t, fmt.Sprintf(frame, whole))
		if marks[0] == "." && cents == "" && strings.Count(whole, ".") == 1 {
			require.Contains(t, got, "ask Does "+whole)
			return
		}
		require.Equal(t, want.String()+" USD>EUR", got)
	})
}

func TestAnyTextGetsAMove(t *testing.T) {
	pieces := strings.Fields(`100 1,5 1.000 - . , / $ € kr usd EUR try in to from and a half million since between last
		may 2020 5 March 2020-02-30 trend list back yes no many per the ago days İ ſ K ² ` + "\xff")
	sentence := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "words"), rapid.SampledFrom([]string{" ", " ", ""}).Draw(t, "gap"))
	})
	rapid.Check(t, func(t *rapid.T) {
		require.NotEmpty(t, converse(t, rapid.SliceOfN(rapid.OneOf(sentence, sentence, rapid.String()), 1, 5).Draw(t, "sentences")...))
	})
	assert.Contains(t, converse(t, strings.Repeat("1 ", 1e6)), "ask I can read up to")
}

func TestWithdrawnQuestionIsForgotten(t *testing.T) {
	question := schema.UserMessage("100 USD")
	ask, err := wednesday.Generate(t.Context(), []*schema.Message{question})
	require.NoError(t, err)
	withdrawn := schema.ToolMessage("Not answered in 30 days", ask.ToolCalls[0].ID, schema.WithToolName("ask_user"))
	reply, err := wednesday.Generate(t.Context(), []*schema.Message{question, ask, withdrawn, schema.UserMessage("in GBP")})
	require.NoError(t, err)
	assert.Equal(t, "ask Which currency do you want to convert from?", summary(t, reply.ToolCalls))
}

func TestOtherAgentsAreRefused(t *testing.T) {
	_, err := wednesday.WithTools([]*schema.ToolInfo{{Name: "refund"}})
	require.ErrorContains(t, err, "choose a language model")
}
