package a2aserver_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	legacy "github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acrypto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cairn/cairn/a2aserver"
	"github.com/cairn/cairn/a2aserver/access"
)

const getCard = "GET /.well-known/agent-card.json"

func decodeCard[C any](t *testing.T, reply rawReply) (card C) {
	t.Helper()
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	require.NoError(t, json.Unmarshal([]byte(reply.body), &card))
	return card
}

func TestOneCardServesEveryVersion(t *testing.T) {
	r := newRig(t, a2aserver.Config{Access: keys, PublicURL: "https://Agents.example:443/a2a/", PublicGRPC: "grpc.example:443"},
		mirror(t, "first"), mirror(t, "second"))
	reply := r.do("GET /agents/second/.well-known/agent.json", "", "Host", "elsewhere.example")
	assert.Equal(t, reply.body, r.do("GET /agents/second/.well-known/agent-card.json", "").body)

	card := decodeCard[a2a.AgentCard](t, reply)
	assert.Equal(t, []*a2a.AgentInterface{
		{URL: "https://agents.example/a2a/agents/second/", ProtocolBinding: "JSONRPC", ProtocolVersion: "1.0"},
		{URL: "https://agents.example/a2a/agents/second", ProtocolBinding: "HTTP+JSON", ProtocolVersion: "1.0"},
		{URL: "grpc.example:443", ProtocolBinding: "GRPC", ProtocolVersion: "1.0", Tenant: "second"},
		{URL: "https://agents.example/a2a/agents/second/", ProtocolBinding: "JSONRPC", ProtocolVersion: "0.3"},
	}, card.SupportedInterfaces)
	assert.Equal(t, a2a.SecurityRequirementsOptions{{"key": {}}}, card.SecurityRequirements)
	assert.Equal(t, "Bearer", card.SecuritySchemes["key"].(a2a.HTTPAuthSecurityScheme).Scheme)
	assert.NotEmpty(t, card.Skills[0].Tags)

	old := decodeCard[legacy.AgentCard](t, reply)
	assert.Equal(t, "https://agents.example/a2a/agents/second/", old.URL)
	assert.Equal(t, []legacy.SecurityRequirements{{"key": {}}}, old.Security)
	assert.Equal(t, "Bearer", old.SecuritySchemes["key"].(legacy.HTTPAuthSecurityScheme).Scheme)
}

func TestCardDeclaresOnlyWhatIsEnforced(t *testing.T) {
	agent := mirror(t, "mirror")
	agent.Card.SecuritySchemes = a2a.NamedSecuritySchemes{"mtls": a2a.MutualTLSSecurityScheme{}}
	agent.Card.SecurityRequirements = a2a.SecurityRequirementsOptions{{"mtls": {}}}
	agent.Card.Skills = []a2a.AgentSkill{{ID: "s", SecurityRequirements: agent.Card.SecurityRequirements}}
	for _, config := range []access.Config{{}, {Mode: access.Public, Keys: keys.Keys}} {
		assert.NotContains(t, newRig(t, a2aserver.Config{Access: config}, agent).do(getCard, "").body, "security")
	}
}

func TestCardsAreCached(t *testing.T) {
	r := newRig(t, a2aserver.Config{})
	first := r.do(getCard, "")
	assert.Contains(t, first.header.Get("Cache-Control"), "max-age=")
	assert.Equal(t, http.StatusNotModified, r.do(getCard, "", "If-None-Match", first.header.Get("ETag")).status)

	other := r.do(getCard, "", "Host", "localhost:8080", "If-None-Match", first.header.Get("ETag"))
	assert.Equal(t, "http://localhost:8080/", decodeCard[legacy.AgentCard](t, other).URL)
}

func TestSignedCardsVerify(t *testing.T) {
	_, edKey, _ := ed25519.GenerateKey(nil)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	for _, key := range []crypto.Signer{edKey, ecKey, rsaKey} {
		r := newRig(t, a2aserver.Config{Access: keys, CardKey: key})
		reply := r.do(getCard, "")
		card := decodeCard[a2a.AgentCard](t, reply)
		require.Len(t, card.Signatures, 3)
		verifier := a2acrypto.NewVerifier(a2acrypto.VerifierConfig{
			KeyResolver: a2acrypto.NewJWKSKeyResolver(nil, []string{r.url + "/.well-known/jwks.json"}),
		})
		assert.NoError(t, verifier.Verify(t.Context(), []byte(toJSON(card)), &card.Signatures[0]), "as 1.0 defines the card")
		assert.NoError(t, verifier.Verify(t.Context(), []byte(reply.body), &card.Signatures[2]), "as it was received")
		assert.Error(t, verifier.Verify(t.Context(), []byte(strings.Replace(reply.body, "mirror", "forged", 1)), &card.Signatures[2]))
		card.SecurityRequirements = nil
		assert.NoError(t, verifier.Verify(t.Context(), []byte(toJSON(card)), &card.Signatures[1]), "without its empty values")
		assert.NotContains(t, r.do("GET /.well-known/jwks.json", "").body, `"d"`, "the private half")
	}

	replica := func() string {
		config := a2aserver.Config{Access: keys, CardKey: ecKey, PublicURL: "https://a.example", PublicGRPC: "a.example:1"}
		return newRig(t, config).do(getCard, "").header.Get("ETag")
	}
	one, two := replica(), replica()
	assert.Equal(t, one, two)
}

func TestExtendedCardIsForKnownCallers(t *testing.T) {
	agent := mirror(t, "mirror")
	agent.ExtendedCard = &a2a.AgentCard{Skills: []a2a.AgentSkill{{ID: "hidden"}}}
	r := newRig(t, a2aserver.Config{Access: keys}, agent)
	public := r.do(getCard, "")
	assert.NotContains(t, public.body, "hidden")
	assert.True(t, decodeCard[a2a.AgentCard](t, public).Capabilities.ExtendedAgentCard)

	eachBinding(t, func(t *testing.T, b binding) {
		_, err := r.client("", b).GetExtendedAgentCard(t.Context(), &a2a.GetExtendedAgentCardRequest{})
		require.Error(t, err)
		card, err := r.client("", b).GetExtendedAgentCard(with(t, as("app")...), &a2a.GetExtendedAgentCardRequest{})
		require.NoError(t, err)
		assert.Equal(t, "mirror", card.Name)
		assert.Equal(t, "hidden", card.Skills[0].ID)
		assert.Contains(t, []string{r.url + "/", r.url + "/agents/mirror/"}, card.SupportedInterfaces[0].URL)
	})
	for method, version := range map[string]string{"GetExtendedAgentCard": "1.0", "agent/getAuthenticatedExtendedCard": "0.3"} {
		assert.Contains(t, r.do("POST /", rpcCall(method, "{}"), as("app", "A2A-Version", version)...).body, `"scheme":"Bearer"`)
	}

	open := newRig(t, a2aserver.Config{Access: access.Config{Mode: access.Public}}, agent)
	assert.False(t, decodeCard[a2a.AgentCard](t, open.do(getCard, "")).Capabilities.ExtendedAgentCard)
	assert.Contains(t, open.do("GET /extendedAgentCard", "").body, "UNSUPPORTED_OPERATION")
}
